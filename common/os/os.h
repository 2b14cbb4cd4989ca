/* The OS layer's basics. Each header in this folder has a *_linux.c and a *_windows.c behind it.
 * Above the layer, all text is UTF-8 and paths are separated by '/'. */
#pragma once

#include "common/arena.h"
#include "common/err.h"

/* A descriptor or a HANDLE. Never inherited unless process_start is told so. */
typedef intptr_t os_handle;
#define NO_HANDLE ((os_handle)-1)

/* Closes it unless it is NO_HANDLE, which it becomes. Serves OWNED(handle). */
void handle_release(os_handle *handle);

/* Blocking. handle_read gives 0 at the end and -1 on failure. */
bool handle_write(os_handle handle, struct bytes bytes, struct err *err);
int64_t handle_read(os_handle handle, void *into, size_t n, struct err *err);
bool handle_is_pipe(os_handle handle);
bool handle_is_terminal(os_handle handle);

enum os_stdio { OS_STDIN, OS_STDOUT, OS_STDERR };
os_handle os_stdio(enum os_stdio which);
void os_close_stdout(void); /* its reader sees the end; what is written later goes nowhere */

/* First in every main: keeps a crash from dumping the process's memory, readies libsodium, and makes a broken pipe
 * an error rather than a signal. Returns the arguments. */
struct strs os_init(int argc, char **argv);

struct strs os_environment(void);
int64_t os_pid(void);
int os_umask(void);        /* -1 where there is none; not for a process with threads */
const char *os_name(void); /* "Linux" or "Windows" */

/* The OS's last error: its code, and its text in `text`. */
enum err_code os_last_error(char *text, size_t size);

/* As err_set, with the code of the OS's last error, and its text appended. */
bool err_system(struct err *err, const char *fmt, ...) PRINTF(2, 3);

int64_t clock_ms(void);        /* monotonic */
int64_t clock_us(void);        /* monotonic */
int64_t clock_unix_ms(void);   /* wall */
int64_t clock_uptime_ms(void); /* since boot, with any time suspended */
void clock_sleep_us(int64_t us);
