/* cost.c: run a command, and print its CPU microseconds and its peak resident bytes.
 *
 * Linux counts what a process held before exec into its peak, so the parent must be this small.
 * The command's standard output is dropped, and its exit status becomes ours.
 */
#include <fcntl.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { EXIT_NOT_RUN = 127, EXIT_SIGNALLED = 128 };
/* Of CPU time, because a busy machine must not change what compiles. */
enum { MOST_SECONDS = 900 };

static long long microseconds(struct timeval time)
{
    return time.tv_sec * 1000000LL + time.tv_usec;
}

int main(int argc, char **argv)
{
    if (argc < 2)
        return EXIT_NOT_RUN;
    pid_t child = fork();
    if (child == 0) {
        setrlimit(RLIMIT_CPU, &(struct rlimit){MOST_SECONDS, MOST_SECONDS});
        dup2(open("/dev/null", O_WRONLY), STDOUT_FILENO);
        execvp(argv[1], argv + 1);
        perror(argv[1]);
        _exit(EXIT_NOT_RUN);
    }
    int status;
    struct rusage used;
    if (child < 0 || wait4(child, &status, 0, &used) < 0)
        return EXIT_NOT_RUN;
    printf("%lld %lld\n", microseconds(used.ru_utime) + microseconds(used.ru_stime), used.ru_maxrss * 1024LL);
    return WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_SIGNALLED + WTERMSIG(status);
}
