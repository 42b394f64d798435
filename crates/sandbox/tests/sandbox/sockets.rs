//! A command's own Unix sockets, and those that the test makes in the host's place.

use std::{
    fs::File,
    os::{fd::AsRawFd, unix::net::UnixListener},
    path::Path,
};

use tiller_sandbox::Refusal;

use crate::support::{World, until};

const SERVE: &str = r#"python3 -uc '
import socket, sys
server = socket.socket(socket.AF_UNIX, getattr(socket, sys.argv[2]))
server.bind(sys.argv[1].replace("@", "\0"))
server.listen()
print("up")
while True: server.accept()[0].send(b"own")'"#;

const CONNECT: &str = r#"python3 -c '
import socket, sys
client = socket.socket(socket.AF_UNIX, getattr(socket, sys.argv[2]))
client.connect(sys.argv[1].replace("@", "\0"))
print(client.recv(9).decode(), end="")'"#;

fn hosts_socket(path: &Path) -> UnixListener {
    // A socket's path has to be short.
    let folder = File::open(path.parent().unwrap()).unwrap();
    let short = Path::new(&format!("/proc/self/fd/{}", folder.as_raw_fd())).join(path.file_name().unwrap());
    let listener = UnixListener::bind(short).unwrap();
    listener.set_nonblocking(true).unwrap();
    listener
}

#[tokio::test]
async fn a_later_command_reaches_the_socket_of_an_earlier_one() {
    let world = World::new();
    let runner = world.confined();
    for place in ["/tmp/a SOCK_STREAM", "b.sock SOCK_STREAM", "/dev/shm/c SOCK_SEQPACKET", "@d SOCK_STREAM"] {
        let mut server = world.spawn(&runner, &format!("{SERVE} {place}")).await;
        until(&mut server, "up").await;
        assert_eq!(world.ok(&runner, &format!("{CONNECT} {place}")).await, "own", "{place}");
    }
}

#[tokio::test]
async fn a_socket_that_was_left_over_refuses_as_it_would_outside() {
    let world = World::new();
    let runner = world.confined();
    world.ok(&runner, "python3 -c 'import socket; socket.socket(socket.AF_UNIX).bind(\"left\")'").await;
    for (path, error) in [("left", "ConnectionRefusedError"), ("missing", "FileNotFoundError")] {
        let ran = world.run(&runner, &format!("{CONNECT} {path} SOCK_STREAM")).await;
        assert!(ran.output.contains(error) && ran.refusals.is_empty(), "{ran:?}");
    }
}

#[tokio::test]
async fn programs_that_need_sockets_run() {
    let world = World::new();
    let runner = world.confined();
    let pool = "import multiprocessing as m\nif __name__ == '__main__': print(m.get_context('forkserver').Pool(2).map(abs, [-7]))";
    world.write("pool.py", pool);
    assert_eq!(world.ok(&runner, "python3 pool.py").await, "[7]\n");
    let tmux = "tmux new-session -d -s own 'sleep 99' && tmux list-sessions -F '#S' && tmux kill-server";
    assert_eq!(world.ok(&runner, tmux).await, "own\n");
    let agent = "eval $(ssh-agent) >/dev/null; ssh-add -l; ssh-agent -k >/dev/null";
    assert!(world.ok(&runner, agent).await.contains("no identities"));
}

#[tokio::test]
async fn the_hosts_socket_is_refused_though_it_comes_later_and_lies_in_the_workspace() {
    let world = World::new();
    let runner = world.confined();
    world.ok(&runner, "true").await;
    let inside = hosts_socket(&world.workspace.join("host.sock"));
    let beside = hosts_socket(&world.root.join("outside/host.sock"));
    let ways = [
        ("", "host.sock"),
        ("", "../outside/host.sock"),
        ("ln -s host.sock soft;", "soft"),
        ("ln host.sock hard;", "hard"),
        ("", "/proc/self/cwd/host.sock"),
        // The name is then one that a socket of the sandbox was bound to.
        (&format!("{SERVE} own SOCK_STREAM & until test -e own; do sleep .01; done; mv host.sock own;"), "own"),
    ];
    for (before, path) in ways {
        let ran = world.run(&runner, &format!("{before} {CONNECT} {path} SOCK_STREAM")).await;
        assert!(ran.output.contains("PermissionError"), "{path}: {ran:?}");
        assert!(matches!(ran.refusals[..], [Refusal::Socket(_)]), "{path}: {ran:?}");
    }
    assert!(inside.accept().is_err() && beside.accept().is_err());
}

#[tokio::test]
async fn an_address_that_changes_during_the_call_reaches_no_socket_of_the_hosts() {
    let world = World::new();
    let hosts = hosts_socket(&world.workspace.join("b"));
    let program = r#"
        #include <pthread.h>
        #include <stdio.h>
        #include <sys/socket.h>
        #include <sys/un.h>
        #include <unistd.h>
        struct sockaddr_un address = {AF_UNIX, "a"};
        void *flip(void *_) { for (;;) *(volatile char *)address.sun_path ^= 'a' ^ 'b'; }
        int main(void) {
            int server = socket(AF_UNIX, SOCK_STREAM, 0), reached = 0;
            if (bind(server, (void *)&address, sizeof address) || listen(server, 1000)) return 1;
            pthread_t thread;
            pthread_create(&thread, 0, flip, 0);
            for (int i = 0; i < 500; i++) {
                int client = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0);
                reached |= !connect(client, (void *)&address, sizeof address);
                close(client);
            }
            return !reached;
        }"#;
    world.write("flip.c", program);
    world.ok(&world.confined(), "cc -pthread flip.c -o flip && ./flip").await;
    assert!(hosts.accept().is_err());
}

#[tokio::test]
async fn one_sandbox_does_not_reach_anothers_socket_in_their_workspace() {
    let world = World::new();
    let (one, other) = (world.confined(), world.confined());
    let mut server = world.spawn(&one, &format!("{SERVE} shared SOCK_STREAM")).await;
    until(&mut server, "up").await;
    assert!(world.fails(&other, &format!("{CONNECT} shared SOCK_STREAM")).await.contains("Refused"));
}

#[tokio::test]
async fn datagrams_work_where_the_kernel_can_tell_whose_a_socket_is() {
    let world = World::new();
    let version = "import ctypes; print(ctypes.CDLL(None).syscall(444, None, 0, 1))";
    let has_landlock = world.host(&format!("python3 -c '{version}'")).trim().parse::<i32>().unwrap() >= 9;
    let send =
        "from socket import *; a, b = (socket(AF_UNIX, SOCK_DGRAM) for _ in 'ab'); a.bind('d'); b.sendto(b'x', 'd')";
    let ran = world.run(&world.confined(), &format!("python3 -c \"{send}\"")).await;
    assert_eq!(ran.exit.success(), has_landlock, "{ran:?}");
}
