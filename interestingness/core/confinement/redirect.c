/* Preloaded into a confined program, so that its writes outside its folder seem to succeed.  Where the
   kernel refuses a call, it is made again on a copy under $REDUCE_NVPTX_COPIES, and later calls find that
   copy.  A removal outside only reports success.  Safety does not rest on this file: a program that gets
   round it meets the kernel's refusal.  confined.py defines CHECKED.  */

#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

typedef long word;
typedef word (*function) (word, word, word, word, word);
enum intent { READS, CHANGES, REPLACES, REMOVES };

static char copies[PATH_MAX / 2];

/* The program may clear its environment.  */
__attribute__ ((constructor)) static void
start (void)
{
  snprintf (copies, sizeof copies, "%s", getenv ("REDUCE_NVPTX_COPIES") ?: "");
}

/* The type and permissions of a file, or 0 if there is none.  */
static int
mode_of (const char *path)
{
  struct stat status;
  return syscall (SYS_newfstatat, AT_FDCWD, path, &status, 0) == 0 ? status.st_mode : 0;
}

/* Put the name of PATH's copy in COPY.  The original's absolute name is what follows `copies' there.  */
static int
name_copy (int folder, const char *path, char *copy)
{
  char whole[PATH_MAX] = "", link[32] = "/proc/self/cwd", *rest;
  if (!*copies || !path || !*path)
    return 0;
  if (folder != AT_FDCWD)
    sprintf (link, "/proc/self/fd/%d", folder);
  if (*path != '/' && syscall (SYS_readlinkat, AT_FDCWD, link, whole, sizeof whole - 1) < 0)
    return 0;
  if (strlen (copies) + strlen (whole) + strlen (path) + 2 > PATH_MAX)
    return 0;
  strcat (strcat (whole, "/"), path);
  char *root = stpcpy (copy, copies), *end = root;
  for (char *part = strtok_r (whole, "/", &rest); part; part = strtok_r (0, "/", &rest))
    if (strcmp (part, "..") == 0)
      end = end == root ? root : memrchr (root, '/', end - root);
    else if (strcmp (part, ".") != 0)
      end = stpcpy (stpcpy (end, "/"), part);
  *end = 0;
  return end != root;
}

/* Whether COPY takes the original's place.  A folder that only leads to copies does not.  */
static int
stands_in (const char *copy)
{
  int mode = mode_of (copy);
  return mode && !(S_ISDIR (mode) && mode_of (copy + strlen (copies)));
}

/* Make the folders of COPY, and COPY itself if the original exists.  Fails where the original's folder
   does not exist, as the program's call would.  */
static int
prepare (char *copy, enum intent intent)
{
  char *original = copy + strlen (copies), *last = strrchr (copy, '/');
  *last = 0;
  int has_folder = last == original || mode_of (original) || mode_of (copy);
  *last = '/';
  if (!has_folder)
    return 0;
  for (char *slash = original; slash; slash = strchr (slash + 1, '/'))
    {
      *slash = 0;
      syscall (SYS_mkdirat, AT_FDCWD, copy, 0700);
      *slash = '/';
    }
  int mode = mode_of (original);
  if (S_ISDIR (mode))
    syscall (SYS_mkdirat, AT_FDCWD, copy, 0700);
  else if (mode && !mode_of (copy))
    {
      int to = syscall (SYS_openat, AT_FDCWD, copy, O_WRONLY | O_CREAT, (mode & 0777) | 0600);
      if (intent == CHANGES && S_ISREG (mode))
	{
	  int from = syscall (SYS_openat, AT_FDCWD, original, O_RDONLY);
	  while (syscall (SYS_sendfile, to, from, 0, 1L << 30) > 0)
	    ;
	  close (from);
	}
      close (to);
    }
  return 1;
}

/* Call NAME, whose argument number AT is a path relative to FOLDER.  */
static word
redirect (const char *name, int gives_pointer, enum intent intent, int folder, int at, word *words)
{
  function real = dlsym (RTLD_NEXT, name);
  char copy[PATH_MAX];
  int before = errno, has_name = name_copy (folder, (char *) words[at], copy);
  if (!has_name || !stands_in (copy))
    {
      errno = before;
      word result = real (words[0], words[1], words[2], words[3], words[4]);
      int error = errno, failed = gives_pointer ? !result : (int) result == -1;
      int is_refused = error == EACCES || error == EPERM || error == EXDEV;
      if (!failed || !has_name || intent == READS)
	return result;
      if (intent == REMOVES)
	return is_refused ? 0 : result;
      if (!(is_refused || error == ENOENT) || !prepare (copy, intent))
	return errno = error, result;
    }
  errno = before;
  words[at] = (word) copy;
  return real (words[0], words[1], words[2], words[3], words[4]);
}

static enum intent
of_flags (int flags)
{
  return flags & O_TRUNC ? REPLACES : flags & (O_ACCMODE | O_CREAT) ? CHANGES : READS;
}

static enum intent
of_mode (word mode)
{
  return *(char *) mode == 'w' ? REPLACES : strpbrk ((char *) mode, "a+") ? CHANGES : READS;
}

/* Every argument is an integer or a pointer.  The words beyond a call's own hold junk.  */
#define DEFINE(NAME) \
  word our_##NAME (word, word, word, word, word) __asm__ (#NAME); \
  word our_##NAME (word a, word b, word c, word d, word e)
#define WRAP(NAME, POINTER, INTENT, FOLDER, AT) \
  DEFINE (NAME) { return redirect (#NAME, POINTER, INTENT, FOLDER, AT, (word[]) { a, b, c, d, e }); }
#define PATH(NAME, INTENT) WRAP (NAME, 0, INTENT, AT_FDCWD, 0)
#define PATH_AT(NAME, INTENT) WRAP (NAME, 0, INTENT, a, 1)
#define STREAM(NAME, INTENT) WRAP (NAME, 1, INTENT, AT_FDCWD, 0)
#define BOTH(KIND, NAME, INTENT) KIND (NAME, INTENT) KIND (NAME##64, INTENT)

BOTH (PATH, open, of_flags (b)) BOTH (PATH_AT, openat, of_flags (c)) BOTH (PATH, creat, REPLACES)
PATH (__open_2, of_flags (b)) PATH (__open64_2, of_flags (b))
PATH_AT (__openat_2, of_flags (c)) PATH_AT (__openat64_2, of_flags (c))
BOTH (STREAM, fopen, of_mode (b)) BOTH (STREAM, freopen, of_mode (b)) STREAM (opendir, READS)
BOTH (PATH, stat, READS) BOTH (PATH, lstat, READS) BOTH (PATH_AT, fstatat, READS) PATH_AT (statx, READS)
PATH (access, READS) PATH_AT (faccessat, READS) PATH (chdir, READS)
PATH (mkdir, REPLACES) PATH_AT (mkdirat, REPLACES) PATH (mkfifo, REPLACES)
WRAP (symlink, 0, REPLACES, AT_FDCWD, 1) WRAP (symlinkat, 0, REPLACES, b, 2)
PATH (remove, REMOVES) PATH (unlink, REMOVES) PATH_AT (unlinkat, REMOVES) PATH (rmdir, REMOVES)

DEFINE (renameat2)
{
  char from[PATH_MAX], to[PATH_MAX];
  if (!name_copy (a, (char *) b, from) || !name_copy (c, (char *) d, to))
    return syscall (SYS_renameat2, a, b, c, d, e);
  if (!stands_in (from) && !stands_in (to) && syscall (SYS_renameat2, a, b, c, d, e) == 0)
    return 0;
  if (!prepare (from, CHANGES) || !prepare (to, REPLACES) || syscall (SYS_renameat2, a, from, c, to, 0))
    return -1;
  syscall (SYS_unlinkat, a, b, 0);
  return 0;
}
DEFINE (renameat) { return our_renameat2 (a, b, c, d, 0); }
DEFINE (rename) { return our_renameat2 (AT_FDCWD, a, AT_FDCWD, b, 0); }

/* These fill in the last six characters of their pattern.  */
static word
make_unique (const char *name, int gives_pointer, char *pattern, word flags)
{
  function real = dlsym (RTLD_NEXT, name);
  char copy[PATH_MAX];
  int has_name = name_copy (AT_FDCWD, pattern, copy);
  word result = real ((word) pattern, flags, 0, 0, 0);
  if ((gives_pointer ? result != 0 : (int) result != -1) || !has_name || errno == EINVAL
      || !prepare (copy, REPLACES))
    return result;
  result = real ((word) copy, flags, 0, 0, 0);
  strcpy (strchr (pattern, 0) - 6, strchr (copy, 0) - 6);
  return gives_pointer && result ? (word) pattern : result;
}
#define UNIQUE(NAME, POINTER) DEFINE (NAME) { return make_unique (#NAME, POINTER, (char *) a, b); }
BOTH (UNIQUE, mkstemp, 0) BOTH (UNIQUE, mkostemp, 0) UNIQUE (mkdtemp, 1)

DEFINE (tmpfile) { return (word) fdopen (syscall (SYS_memfd_create, "tmpfile", 0), "w+"); }
DEFINE (tmpfile64) { return our_tmpfile (a, b, c, d, e); }

/* The filter cannot see the targets of the calls below.  A file that is open for writing is the
   program's own, and so is a process in its session.  */

DEFINE (fchmod)
{
  struct stat status;
  int is_own = fcntl (a, F_GETFL) & O_ACCMODE && syscall (SYS_fstat, a, &status) == 0
	       && S_ISREG (status.st_mode);
  return is_own ? syscall (SYS_fchmod, a, b, CHECKED) : 0;
}

DEFINE (fchmodat)
{
  int file = our_openat (a, b, O_WRONLY | O_NONBLOCK, 0, 0);
  if (file < 0)
    return errno == ENOENT ? -1 : 0;
  our_fchmod (file, c, 0, 0, 0);
  return close (file);
}
DEFINE (chmod) { return our_fchmodat (AT_FDCWD, a, b, 0, 0); }

DEFINE (truncate)
{
  int file = our_open (a, O_WRONLY, 0, 0, 0);
  return file < 0 || ftruncate (file, b) < 0 ? -1 : close (file);
}
DEFINE (truncate64) { return our_truncate (a, b, c, d, e); }

DEFINE (kill)
{
  int process = a;
  if (process == -1 || getsid (abs (process)) != getsid (0))
    return errno = EPERM, -1;
  return syscall (SYS_kill, process, b, CHECKED);
}

/* compute-sanitizer reaches the program that it watches through an abstract socket of this name.  */
DEFINE (connect)
{
  static const char own[] = "\0nv_target_process_";
  char *name = (char *) b + sizeof (short);
  if ((unsigned) c < sizeof (short) + sizeof own || memcmp (name, own, sizeof own - 1))
    return errno = EPERM, -1;
  return syscall (SYS_connect, a, b, c, CHECKED);
}
