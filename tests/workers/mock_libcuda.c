/* A driver that cannot start: cuInit returns STATUS, as after an upgrade without a reboot.  */

#include <string.h>

int cuInit (unsigned flags) { return STATUS; }

int
cuGetProcAddress_v2 (const char *name, void **function, int version, unsigned long flags, int *found)
{
  *function = strcmp (name, "cuInit") ? 0 : cuInit;
  return *function ? 0 : 500;
}
