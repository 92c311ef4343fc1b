subroutine copy(a, b, r)
  !$acc routine seq
  integer, intent(in) :: a
  integer :: b, r
  r = a
  b = 5
  r = r + a
end
program p
  external copy
  !$acc routine(copy) seq
  integer :: x(2), r, j
  x = 1; j = command_argument_count() + 1
  !$acc parallel copy(x) copyout(r)
  call copy(x(1), x(j), r)
  !$acc end parallel
  if (r /= 6) stop 1
end
