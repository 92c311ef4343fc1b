#include <openacc.h>
int main ()
{
  int r;
#pragma acc parallel copyout (r)
  r = acc_on_device (acc_device_host);
  __builtin_printf ("%d\n", r);
}
