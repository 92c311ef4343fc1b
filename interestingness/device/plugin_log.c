/* Preloaded into a program that runs on the real driver.  It sends what libgomp's plug-in would print
   under GOMP_DEBUG=1 to a file of its own, so that the program's standard error stays as it is.  */

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

static int log_file = -1;

__attribute__ ((constructor)) static void
start (void)
{
  log_file = open (getenv ("REDUCE_NVPTX_PLUGIN_LOG") ?: "", O_WRONLY | O_APPEND | O_CLOEXEC);
}

void
GOMP_PLUGIN_debug (int kind, const char *format, ...)
{
  va_list arguments;
  va_start (arguments, format);
  vdprintf (log_file, format, arguments);
  va_end (arguments);
}
