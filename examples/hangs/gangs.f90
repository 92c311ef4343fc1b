! { dg-options "-O1 -fopenacc" }
program main
  implicit none
  integer, parameter :: n = 100
  integer :: i, k, a(n), b(n), c(n)

  do i = 1, n
    a(i) = 32768
    b(i) = i
  end do

  !$acc parallel copyin(a, b) copyout(c)
  !$acc loop gang(static:1)
  do i = 1, n
    c(i) = 2 * b(i) + 1
  end do
  !$acc loop gang(static:1) private(k)
  do i = 1, n
    k = int(int(-a(i), 2), 4)
    do while (k > b(i))
      k = ieor(k, b(i))
    end do
    c(i) = c(i) + k
  end do
  !$acc end parallel

  do i = 1, n
    if (c(i) /= 2 * i + 1 - 32768) stop 1
  end do
end program main
