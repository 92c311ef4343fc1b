"""A long OpenACC test in the manner of libgomp's, in which one region holds two `gang(static:1)` loops."""

_SCALING = """
subroutine scale{k} (a, b, n)
  implicit none
  integer, intent(in) :: n
  integer :: a(n), b(n)
  integer :: i

  ! Chunks of {k} iterations.
  !$acc data copyin (b) copyout (a)
  !$acc parallel loop gang (static:{k}) &
  !$acc& num_gangs (4)
  do i = 1, n
     a(i) = b(i) * {k} + 1
  end do
  !$acc end parallel loop
  !$acc end data

  do i = 1, n
     if (a(i) .ne. b(i) * {k} + 1) STOP {k}
  end do
end subroutine scale{k}
"""

_MAIN = """! {{ dg-do run }}
! {{ dg-options "-O1 -fopenacc" }}

module checks
  implicit none
  integer, parameter :: n = 24
contains
  subroutine expect (a, b, offset)
    integer, intent(in) :: a(n), b(n), offset
    integer :: i

    do i = 1, n
       if (a(i) .ne. b(i) + offset) then
          print *, 'element', i, 'is', a(i)
          STOP 1
       end if
    end do
  end subroutine expect
end module checks

program main
  use checks
  implicit none
  integer :: i, total, a(n), b(n), c(n)

  do i = 1, n
     b(i) = i
  end do
{before}
  total = 0
  !$acc parallel loop gang reduction (+:total) copyin (b)
  do i = 1, n
     total = total + b(i)
  end do
  if (total .ne. n * (n + 1) / 2) STOP 20

  !$acc parallel num_gangs (10) copyin (b) copyout (a, c)
  !$acc loop gang (static:1)
  do i = 1, n
     a(i) = b(i) + 3
  end do
  !$acc loop gang (static:1)
  do i = 1, n
     c(i) = b(i) + 5
  end do
  !$acc end parallel

  call expect (a, b, 3)
  call expect (c, b, 5)
{after}
end program main
"""


def _calls(numbers):
    return "".join(f"  call scale{k} (a, b, n)\n" for k in numbers)


TEXT = _MAIN.format(before=_calls(range(2, 6)), after=_calls(range(6, 10))) + "".join(
    _SCALING.format(k=k) for k in range(2, 10)
)
