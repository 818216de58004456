"""Hosts for `multi_host.py`: Linux namespaces, joined by a wire that can delay and drop packets."""

import fcntl
import os
import re
import select
import shlex
import socket
import struct
import subprocess
import threading
import time
from collections import deque
from pathlib import Path

TUNSETIFF, IFF_TUN, IFF_NO_PI = 0x400454CA, 0x0001, 0x1000
PACKETS_IN_FLIGHT = 100_000
PRIVATE_FOLDERS = ["/etc", "/usr/local", "/var/cache", "/var/lib", "/var/log"]


class Host:
    """Its own network, and its own copy-on-write view of the folders that an installation changes."""

    def __init__(self, name: str, address: str, scratch: Path) -> None:
        self.name, self.address = name, address
        mounts = []
        for number, folder in enumerate(PRIVATE_FOLDERS):
            upper, work = (scratch / name / f"{kind}{number}" for kind in ("upper", "work"))
            upper.mkdir(parents=True)
            work.mkdir()
            options = shlex.quote(f"lowerdir={folder},upperdir={upper},workdir={work}")
            mounts.append(f"mount -t overlay overlay -o {options} {folder}")
        # When this first process of the namespace ends, so does every other. It ends when its input does.
        first = " && ".join([*mounts, "echo ready", "cat"])
        unshare = ["unshare", "--net", "--mount", "--pid", "--fork", "--kill-child", "sh", "-c", first]
        self.process = subprocess.Popen(unshare, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        if not self.process.stdout or not self.process.stdout.readline():
            raise SystemExit("cannot make a namespace: run this as root, on Linux with overlayfs")
        spaces = Path(f"/proc/{self.process.pid}/ns")
        self.enter = ["nsenter", f"--net={spaces}/net", f"--mount={spaces}/mnt"]
        self.log_in = [*self.enter, f"--pid={spaces}/pid_for_children"]
        """Whatever is started through this ends with the host."""
        self.device = os.open("/dev/net/tun", os.O_RDWR | os.O_NONBLOCK)
        link = f"wire{self.process.pid}"
        fcntl.ioctl(self.device, TUNSETIFF, struct.pack("16sH", link.encode(), IFF_TUN | IFF_NO_PI))
        subprocess.run(["ip", "link", "set", link, "netns", str(self.process.pid)], check=True)
        self.run(f"ip link set lo up; ip address add {address}/24 dev {link}; ip link set {link} txqueuelen 10000 up")

    def run(self, script: str, check: bool = True) -> subprocess.CompletedProcess[str]:
        environment = {"PATH": "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin"}
        command = [*self.enter, "bash", "-euo", "pipefail", "-c", script]
        ran = subprocess.run(command, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True)
        if check and ran.returncode != 0:
            raise SystemExit(f"on {self.name}, this exited with {ran.returncode}:\n{script}\n{ran.stdout}{ran.stderr}")
        return ran

    def install(self, binary: Path) -> None:
        """With any library that it finds outside the system's folders, where a service's user may not read."""
        needed = re.findall(r"=> (/\S+)", subprocess.check_output(["ldd", binary], text=True))
        for library in (path for path in needed if not path.startswith(("/lib", "/usr/"))):
            self.run(f"install -D -t /usr/local/lib {shlex.quote(library)}")
        self.run(f"ldconfig -X; install {shlex.quote(str(binary))} /usr/local/bin/credence")

    def close(self) -> None:
        self.process.communicate()


class Wire(threading.Thread):
    """Carries IPv4 packets between hosts. It needs no netem in the kernel, and a cut is as silent as a real one."""

    def __init__(self, hosts: list[Host]) -> None:
        super().__init__(daemon=True)
        self.by_device = {host.device: host for host in hosts}
        self.by_address = {socket.inet_aton(host.address): host for host in hosts}
        self.cut: set[tuple[Host, Host]] = set()
        self.distant: set[Host] = set()
        """Packets between two of these take `delay` seconds."""
        self.delay = 0.0
        self.is_open = True

    def run(self) -> None:
        travelling: deque[tuple[float, Host, bytes]] = deque(maxlen=PACKETS_IN_FLIGHT)
        while self.is_open:
            wait = max(0.0, travelling[0][0] - time.monotonic()) if travelling else 0.1
            for device in select.select(list(self.by_device), [], [], wait)[0]:
                source = self.by_device[device]
                for packet in take(device):
                    target = self.by_address.get(packet[16:20]) if packet[0] >> 4 == 4 else None
                    if target is None or (source, target) in self.cut:
                        continue
                    if self.delay and source in self.distant and target in self.distant:
                        travelling.append((time.monotonic() + self.delay, target, packet))
                    else:
                        os.write(target.device, packet)
            while travelling and travelling[0][0] <= time.monotonic():
                _, target, packet = travelling.popleft()
                os.write(target.device, packet)

    def close(self) -> None:
        self.is_open = False
        self.join()

    def partition(self, one: list[Host], other: list[Host]) -> None:
        self.cut = {pair for a in one for b in other for pair in ((a, b), (b, a))}


def take(device: int) -> list[bytes]:
    packets: list[bytes] = []
    try:
        while len(packets) < 64:
            packets.append(os.read(device, 65536))
    except BlockingIOError:
        pass
    return packets
