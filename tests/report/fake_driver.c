/* A libcuda.so.1 whose one kernel does nothing.  Above -O0, the word in the file FAULT makes it misbehave.
   A file, since a confined program sees none of the test's environment.  */
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int level;

static int
is (const char *fault)
{
  char word[99] = "";
  FILE *file = fopen (FAULT, "r");
  fscanf (file, "%98s", word);
  fclose (file);
  return level && !strcmp (word, fault);
}

int cuInit (void) { return 0; }
int cuDeviceGet (void) { return 0; }
int cuCtxSetCurrent (void) { return 0; }
int cuDeviceGetName (void) { return 0; }
int cuDriverGetVersion (void) { return 0; }
int cuModuleGetFunction (void) { return 0; }
int cuMemAlloc_v2 (void **address, size_t size) { return !(*address = malloc (size)); }
int cuMemcpyHtoD_v2 (void *to, void *from, size_t size) { return !memcpy (to, from, size); }
int cuMemcpyDtoH_v2 (void *to, void *from, size_t size) { return !memcpy (to, from, size); }
int cuCtxSynchronize (void) { return is ("fault") ? 700 : is ("hang") ? pause () : 0; }

int cuDevicePrimaryCtxRetain (void) { return 0; }

int
cuGetErrorName (int code, const char **name)
{
  *name = code == 2 ? "CUDA_ERROR_OUT_OF_MEMORY" : code == 218 ? "CUDA_ERROR_INVALID_PTX" : "CUDA_ERROR_ILLEGAL_ADDRESS";
  return 0;
}

int
cuModuleLoadDataEx (void **module, const char *ptx, int count, int *options, uintptr_t *settings)
{
  level = settings[0];
  if (is ("crash"))
    raise (SIGSEGV);
  if (is ("refusal"))
    strcpy ((char *) settings[1], "ptxas application ptx input, line 9; error   : Unknown symbol '%r7'");
  return is ("refusal") ? 218 : is ("full") ? 2 : 0;
}

int
cuLaunchKernel (void)
{
  if (is ("print"))
    puts ("surprise");
  return 0;
}
