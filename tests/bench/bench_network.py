"""What the warden and the gate add to a connection and to a transfer."""

from support.harness import running_waldo, temporary_home
from support.island import REMOTE, island_in, python, remote_grants

MIB = 512
CLIENT = f"""
def median(action):
    times = []
    for _ in range(200):
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    return sorted(times)[len(times) // 2] * 1e6

own = create_server(('127.0.0.1', 0), backlog=1024)
print(median(lambda: create_connection(own.getsockname()).close()))
print(median(lambda: create_connection(('pkg.test', 7000)).close()))
s, room, start = create_connection(('pkg.test', 7001)), bytearray(2**20), time.perf_counter()
while s.recv_into(room):
    pass
print({MIB} / (time.perf_counter() - start))"""
ROWS = "connect to its own port, us", "look up and connect to a granted name, us", "download, MiB/s"


def pour(connection):
    chunk = bytes(2**20)
    for _ in range(MIB):
        connection.sendall(chunk)


def main():
    flags = remote_grants(7000) + remote_grants(7001)
    with temporary_home() as home, island_in(home / "island") as island, running_waldo(home) as waldo:
        island.serve((REMOTE, 7000), lambda _: None)
        island.serve((REMOTE, 7001), pour)
        bare = island.run(*python(CLIENT), check=True)
        confined = island.adopt(waldo).exec(*python(CLIENT), flags=flags, check=True)
    print(f"{'network':44}{'bare':>8}{'waldo':>8}")
    for row, *figures in zip(ROWS, bare.stdout.split(), confined.stdout.split(), strict=True):
        print(f"{row:44}" + "".join(f"{float(figure):8.0f}" for figure in figures))


if __name__ == "__main__":
    main()
