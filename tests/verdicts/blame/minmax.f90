program p
  real, volatile :: z
  real :: n, r
  z = 0; n = z / z
  !$acc serial copyout(r)
  r = max(1.0, n) + min(n, 2.0) + sign(1.0, max(-z, z))
  !$acc end serial
  print *, r
end
