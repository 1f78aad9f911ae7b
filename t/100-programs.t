#!/usr/bin/perl
# Ordinary programs work with no flags.

use strict;
use warnings;

use FindBin;
use lib "$FindBin::Bin/lib";
use SpacerunTest;
use Test::More;

sub same_inside {
    my ($name, @command) = @_;
    local $Test::Builder::Level = $Test::Builder::Level + 1;
    my $outside = run(@command);
    die $outside->describe if $outside->{status};
    return prints spacerun(@command), $outside->{out}, $name;
}

write_file 'hello.c', <<'C';
#include <pthread.h>
#include <stdio.h>
static void *greet(void *text) { puts(text); return NULL; }
int main(void) {
    pthread_t thread;
    return pthread_create(&thread, NULL, greet, "hello") || pthread_join(thread, NULL);
}
C

subtest 'gcc, make and threads' => sub {
    need qw(cc make);
    write_file 'Makefile', "run: hello\n\t./hello\nhello: hello.c\n\tcc -pthread -o \$@ \$<\n";
    prints spacerun(qw(make -s -j2)), "hello\n", 'a program is built and run';
};

subtest 'git' => sub {
    need 'git';
    run(qw(git init -q));
    prints spacerun(qw(sh -ec), <<'SH'), "first\n", 'commits and packs';
git add .
git -c user.name=t -c user.email=t@t commit -qm first
git gc -q
git status --short
git log --format=%s
SH
};

subtest 'Python' => sub {
    need $PYTHON;
    prints spacerun($PYTHON, '-c', <<'PYTHON'), "[1, 2]\nshared\nunix\npty\n", 'and its IPC';
import multiprocessing, os, socket
from multiprocessing import shared_memory

with multiprocessing.get_context("fork").Pool(2) as pool:
    print(pool.map(abs, [-1, -2]))

memory = shared_memory.SharedMemory(create=True, size=6)
memory.buf[:6] = b"shared"
print(open("/dev/shm/" + memory.name).read())
memory.unlink()

server, client = socket.socket(socket.AF_UNIX), socket.socket(socket.AF_UNIX)
server.bind("socket")
server.listen()
client.connect("socket")
client.send(b"unix")
print(server.accept()[0].recv(4).decode())

master, slave = os.openpty()
with open(os.ttyname(slave), "w") as terminal:
    terminal.write("pty")
print(os.read(master, 3).decode())
PYTHON
};

subtest 'Node' => sub {
    need 'node';
    prints spacerun('node', '-e', <<'JS'), "child\n", 'serves and fetches a page';
const http = require('http');
const server = http.createServer((_, reply) =>
    reply.end(require('child_process').execSync('echo child')));
server.listen(0, '127.0.0.1', () =>
    http.get({ host: '127.0.0.1', port: server.address().port, agent: false }, (page) =>
        page.on('end', () => server.close()).pipe(process.stdout)));
JS
};

subtest 'Java' => sub {
    need qw(java javac);
    write_file 'Hello.java', <<'JAVA';
class Hello {
    public static void main(String[] arguments) throws Exception {
        new java.security.SecureRandom().nextInt();
        System.out.println(java.net.InetAddress.getLocalHost().getHostName());
    }
}
JAVA
    prints spacerun({ deadline => 120 }, qw(java Hello.java)), "spacerun\n", 'compiles and runs';
};

subtest 'strace on a child' => sub {
    need 'strace';
    prints spacerun(qw(strace -f -o /dev/stdout true)), qr/exit_group\(0\)/, 'traces it';
};

subtest 'gdb on a child' => sub {
    need 'gdb';
    my $run = spacerun(qw(gdb -nx -batch -ex), 'catch syscall exit_group',
        qw(-ex run -ex continue /bin/true));
    prints $run, qr/call to syscall exit_group.*exited normally/s, 'stops and resumes it';
    unlike $run->{err}, qr/randomization/, 'with address randomization off';
};

subtest 'the shell and its devices' => sub {
    prints spacerun('bash', '-c', 'cat <(echo one) - <<< two; echo three > >(cat); wait $!'),
        "one\ntwo\nthree\n", 'process substitution and here-strings';
    prints spacerun({ input => "in\n" }, '-c', 'cat /dev/stdin > /dev/stdout; echo fd > /dev/fd/1'),
        "in\nfd\n", '/dev/stdin, /dev/stdout and /dev/fd';
    prints spacerun('-c', 'cp /bin/echo /tmp && /tmp/echo ran'), "ran\n", 'programs run from /tmp';
    same_inside 'awk, found through /etc/alternatives', 'awk', 'BEGIN { print 42 }';
    same_inside 'Perl and its modules', 'perl', '-MPOSIX', '-e', 'print floor 4.2';
    same_inside 'nproc', 'nproc';
};

subtest 'names, time zones, locales and certificates' => sub {
    need '/usr/share/zoneinfo/Asia/Tokyo', '/etc/ssl/certs/ca-certificates.crt';
    if (getpwuid $>) {
        same_inside 'whoami',           'whoami';
        same_inside "the group's name", qw(id -gn);
    }
    else {
        succeeds spacerun('whoami'), 'a uid that the host does not know still has a name';
    }
    same_inside "the host's zone", qw(date -d @0);
    prints spacerun({ env => { TZ => 'Asia/Tokyo' } }, qw(date -d @0 +%H%Z)), "09JST\n", 'TZ';
    prints spacerun({ input => "caf\xc3\xa9" }, qw(wc -m)), "4\n", 'a UTF-8 locale';
    same_inside 'the list of locales', qw(locale -a);
    same_inside 'CA certificates',     qw(cksum /etc/ssl/certs/ca-certificates.crt);
};

done_testing;
