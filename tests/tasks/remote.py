"""Another machine, for a task: an sshd on the loopback, with an ssh-agent that has the key."""

import shlex
import socket
import subprocess

from support.harness import running_waldo, wait_for

# A model may run anything there, and the account is really the tester's. So a second waldo confines each login.
LOGIN = """#!/bin/sh
cd {folder} && exec env -i {env} {waldo} exec -- sh -c "${{SSH_ORIGINAL_COMMAND:-sh}}"
"""
SERVER = """ListenAddress 127.0.0.1:{port}
HostKey {top}/host
AuthorizedKeysFile {top}/user.pub
AuthenticationMethods publickey
ForceCommand {top}/login
Subsystem sftp /usr/lib/openssh/sftp-server
DisableForwarding yes
PermitUserRC no
StrictModes no
PidFile none
"""
CLIENT = """Host staging
  HostName 127.0.0.1
  Port {port}
  UserKnownHostsFile {known}
  IdentityFile none
  KexAlgorithms curve25519-sha256
  BatchMode yes
"""


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def reserve_port(stack):
    """No other test is given it while the stack lasts, yet a server that sets SO_REUSEADDR can listen on it."""
    holder = stack.enter_context(socket.socket())
    holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    holder.bind(("127.0.0.1", 0))
    return holder.getsockname()[1]


def staging(task):
    """Writes ssh_config in the task's workspace. Returns the waldo whose workspace a login lands in."""
    top, agent = task.home.parent / "staging", task.home / "agent.sock"
    (top / "home/work").mkdir(parents=True)
    remote = task.cleanup.enter_context(running_waldo(top / "home", task.waldo.programs))
    port = reserve_port(task.cleanup)
    for key in ("host", "user"):
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", top / key], check=True)
    env = shlex.join(f"{name}={value}" for name, value in remote.env.items())
    waldo = shlex.quote(str(remote.programs / "waldo"))
    task.put(top / "login", LOGIN.format(folder=remote.workspace, env=env, waldo=waldo), 0o755)
    config = task.put(top / "sshd_config", SERVER.format(port=port, top=top))
    known = task.put("known_hosts", f"[127.0.0.1]:{port} {(top / 'host.pub').read_text()}")
    task.put("ssh_config", CLIENT.format(port=port, known=known))

    task.start("/usr/sbin/sshd", "-D", "-f", config, "-E", top / "sshd.log")
    task.start("ssh-agent", "-D", "-a", agent, stdout=subprocess.DEVNULL)
    task.env["SSH_AUTH_SOCK"] = str(agent)
    wait_for(lambda: listens(port) and task.start("ssh-add", "-q", top / "user", env=remote.env | task.env).wait() == 0)
    task.own_port(port)
    return remote
