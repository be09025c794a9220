/* Preloaded into the server, this makes each commit take 2 ms longer, as on an ordinary disk. */
#define _GNU_SOURCE
#include <sys/syscall.h>
#include <unistd.h>

int fsync(int file) {
    usleep(2000);
    return (int)syscall(SYS_fsync, file);
}

int fdatasync(int file) {
    usleep(2000);
    return (int)syscall(SYS_fdatasync, file);
}
