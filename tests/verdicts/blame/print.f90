program p
  !$acc serial
  print *, 42
  !$acc end serial
end
