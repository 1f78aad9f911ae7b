#include "lib/jail/init.h"

#include "lib/jail/lift.h"
#include "lib/jail/observer.h"
#include "lib/jail/spawn.h"

#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

struct init {
    const struct plan *plan;
    int channel;
    bool paused;   /* by an order, so the command's stop is no news */
    pid_t command; /* 0 once it has been reaped */
    int status;
    int proc;
    int socket_orders;
    int listener;
    bool terminating;
    uint64_t reaped; /* since the command ended */
};

static void obey(struct init *init, const struct order *order)
{
    if (order->kind == ORDER_TERMINATE) {
        init->terminating = true;
        kill(-1, SIGTERM);
        kill(-1, SIGCONT);
    } else if (order->kind == ORDER_SIGNAL_ALL) {
        init->paused = order->signal == SIGSTOP;
        kill(-1, order->signal);
    } else if (init->command) {
        const pid_t group = order->kind == ORDER_SIGNAL_GROUP ? getpgid(init->command) : 0;
        const pid_t target = group > 1 ? -group : init->command;
        kill(target, order->signal);
        /* A command that has stopped itself can't end until it runs. */
        if (order->signal != SIGWINCH && order->signal != SIGUSR1 && order->signal != SIGUSR2)
            kill(target, SIGCONT);
    }
}

static void tell(const struct init *init, enum event_kind kind)
{
    packet_send(init->channel, &(struct event){.kind = kind}, sizeof(struct event), NULL, 0);
}

static void take_stop(const struct init *init, pid_t pid, int signal)
{
    /* A child that asked to be traced by its parent would stay stopped for ever. */
    if (ptrace(PTRACE_DETACH, pid, 0, signal == SIGTRAP ? 0 : signal) < 0 && pid == init->command &&
        !init->paused)
        tell(init, EVENT_STOPPED);
}

/* Returns false when there is no child left. */
static bool reap(struct init *init, int flags)
{
    int status = 0;
    pid_t pid;
    while ((pid = waitpid(-1, &status, flags | __WALL | WUNTRACED)) > 0) {
        if (WIFSTOPPED(status)) {
            take_stop(init, pid, WSTOPSIG(status));
        } else if (pid == init->command) {
            init->command = 0;
            init->status = status;
            init->reaped = 1;
        } else {
            init->reaped++;
        }
    }
    return pid == 0;
}

static void answer_call(const struct init *init)
{
    struct seccomp_notif call = {0};
    struct event finding;
    if (ioctl(init->listener, SECCOMP_IOCTL_NOTIF_RECV, &call) < 0)
        return;
    const struct watched_call *watched =
        find_watched_call(&init->plan->watched, call.data.arch, call.data.nr);
    if (init->plan->explain && observe_call(init->plan, init->proc, &call, watched, &finding))
        packet_send(init->channel, &finding, sizeof finding, NULL, 0);
    if (watched && watched->use == CALL_RENAMES)
        lift_before_rename(init->proc, &call);
    const struct seccomp_notif_resp answer = {.id = call.id,
                                              .error = watched ? 0 : -ENOSYS,
                                              .flags =
                                                  watched ? SECCOMP_USER_NOTIF_FLAG_CONTINUE : 0};
    ioctl(init->listener, SECCOMP_IOCTL_NOTIF_SEND, &answer);
}

static void serve(struct init *init, int channel, int children)
{
    enum {
        CHANNEL,
        CHILDREN,
        CALLS,
        SOCKET_ORDERS
    };
    struct pollfd watched[] = {{.fd = channel, .events = POLLIN},
                               {.fd = children, .events = POLLIN},
                               {.fd = init->listener, .events = POLLIN},
                               {.fd = init->socket_orders, .events = POLLIN}};
    while (reap(init, WNOHANG) && (init->command || init->terminating)) {
        struct signalfd_siginfo signal_info;
        struct order order;
        if (poll(watched, COUNT_OF(watched), -1) < 0 && errno != EINTR)
            return;
        if (watched[CHILDREN].revents && read(children, &signal_info, sizeof signal_info) < 0)
            return;
        if (watched[CALLS].revents & POLLIN)
            answer_call(init);
        else if (watched[CALLS].revents)
            watched[CALLS].fd = -1;
        if (watched[SOCKET_ORDERS].revents && network_serve_socket_order(init->socket_orders) < 0)
            watched[SOCKET_ORDERS].fd = -1;
        if (!watched[CHANNEL].revents)
            continue;
        if (packet_receive(channel, &order, sizeof order, NULL, 0) != sizeof order)
            return;
        obey(init, &order);
    }
}

static uint64_t nanoseconds(struct timeval time)
{
    return (uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_usec * MICROSECOND;
}

void init_run(const struct plan *plan, int channel, int proc, struct event *ending)
{
    sigset_t child_signal;
    sigemptyset(&child_signal);
    sigaddset(&child_signal, SIGCHLD);
    AUTO_CLOSE const int children = signalfd(-1, &child_signal, SFD_CLOEXEC);
    if (children < 0) {
        error_set_errno(&ending->error, "can't watch for child processes");
        return;
    }
    /* File times come from a clock that lags. Once it has passed the mount, they tell before from
     * after. */
    for (int wait = 0;
         plan->mounted_at && time_on(CLOCK_REALTIME_COARSE) <= plan->mounted_at && wait < 200;
         wait++)
        usleep(200);
    struct init init = {
        .plan = plan, .channel = channel, .proc = proc, .socket_orders = plan->network.jail_end};
    init.command = spawn_command(plan, &init.listener, ending);
    /* From here only the command holds its streams, so their readers see it close them. */
    close_range(STDIN_FILENO, STDERR_FILENO, 0);
    for (size_t i = 0; i < plan->kept.count; i++)
        close(plan->kept.items[i]);
    if (init.command < 0)
        return;

    if (plan->explain && init.listener < 0)
        tell(&init, EVENT_UNOBSERVED);
    serve(&init, channel, children);
    kill(-1, SIGKILL);
    reap(&init, 0);

    struct rusage usage = {0};
    getrusage(RUSAGE_CHILDREN, &usage);
    *ending = (struct event){
        .kind = EVENT_ENDED,
        .status = init.status,
        .last_processes = init.reaped,
        .cpu_nanoseconds = nanoseconds(usage.ru_utime) + nanoseconds(usage.ru_stime),
        .largest_process_bytes = (uint64_t)usage.ru_maxrss * KIB,
    };
}
