/* A stand-in for libcuda.so.1.  It knows nothing about CUDA: each call sends its name and its raw
   arguments over an inherited socket, and then obeys orders until it is told what to return.
   standin.py is the other end.  */

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

typedef uint64_t word;

struct call { char name[48]; word process, arguments[11]; };
struct order { word kind, a, b, c; };
enum { RETURN, READ, READ_STRING, WRITE, PRINT, CALL_BACK };

static int peer = -1;
static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;

static void
transfer (int sending, void *data, size_t size)
{
  while (size)
    {
      ssize_t done = sending ? send (peer, data, size, MSG_NOSIGNAL) : recv (peer, data, size, 0);
      if (done > 0)
        data = (char *) data + done, size -= done;
      else if (done == 0 || errno != EINTR)
        {
          /* The real driver would have touched the bad pointer itself.  */
          if (done < 0 && errno == EFAULT)
            raise (SIGSEGV);
          _exit (126);
        }
    }
}

static int
forward (struct call call)
{
  struct order order;
  word length;
  char text[4096];

  call.process = getpid ();
  pthread_mutex_lock (&turn);
  transfer (1, &call, sizeof call);
  for (;;)
    switch (transfer (0, &order, sizeof order), order.kind)
      {
      case READ:
        transfer (1, (void *) order.a, order.b);
        break;
      case READ_STRING:
        length = strlen ((char *) order.a);
        transfer (1, &length, sizeof length);
        transfer (1, (void *) order.a, length);
        break;
      case WRITE:
        transfer (0, (void *) order.a, order.b);
        break;
      case PRINT:
        for (; order.a; order.a -= length)
          {
            length = order.a < sizeof text ? order.a : sizeof text;
            transfer (0, text, length);
            fwrite (text, 1, length, stdout);
          }
        fflush (stdout);
        break;
      case CALL_BACK:
        pthread_mutex_unlock (&turn);
        ((void (*) (word, int, word)) order.a) (order.b, 0, order.c);
        return 0;
      default:
        pthread_mutex_unlock (&turn);
        return order.a;
      }
}

__attribute__ ((constructor)) static void
announce (void)
{
  const char *number = getenv ("REDUCE_NVPTX_SOCKET");
  peer = number ? atoi (number) : -1;
  forward ((struct call) { .name = "opened" });
}

/* These hand out a pointer, so the text needs a place in this process.  */
#define TEXT(NAME) \
  int NAME (int status, const char **result) \
  { \
    static __thread char text[128]; \
    *result = text; \
    return forward ((struct call) { #NAME, 0, { status, (word) text } }); \
  }

/* Every argument is an integer or a pointer, and no call has more than eleven.  The words beyond a
   call's own hold junk, as may the upper half of an int.  */
#define CALL(NAME) \
  int NAME (word a, word b, word c, word d, word e, word f, word g, word h, word i, word j, word k) \
  { \
    return forward ((struct call) { #NAME, 0, { a, b, c, d, e, f, g, h, i, j, k } }); \
  } \
  extern __typeof (NAME) NAME##_v2 __attribute__ ((alias (#NAME)));

TEXT (cuGetErrorName) TEXT (cuGetErrorString)

/* standin.py adds a CALL for each of the others.  */
