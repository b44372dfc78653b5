package daemon

import (
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"
)

// ForUserOnly admits only the connections of the user's own programs, where the system says whose they are.
func ForUserOnly(listener net.Listener) net.Listener { return userListener{listener, os.Getuid()} }

type userListener struct {
	net.Listener
	user int
}

func (l userListener) Accept() (net.Conn, error) {
	for {
		conn, err := l.Listener.Accept()
		if err != nil || !l.isAnotherUsers(conn) {
			return conn, err
		}
		_ = conn.Close() // nothing was said on it
	}
}

// isAnotherUsers looks for a connection's other end among Linux's sockets.
func (l userListener) isAnotherUsers(conn net.Conn) bool {
	const localColumn, remoteColumn, userColumn = 1, 2, 7
	port := func(address net.Addr) string { return fmt.Sprintf(":%04X", address.(*net.TCPAddr).Port) }
	theirs, ours := port(conn.RemoteAddr()), port(conn.LocalAddr())
	for _, table := range []string{"/proc/net/tcp", "/proc/net/tcp6"} {
		sockets, _ := os.ReadFile(table) // other systems have no such file
		for line := range strings.Lines(string(sockets)) {
			columns := strings.Fields(line)
			if len(columns) > userColumn && strings.HasSuffix(columns[localColumn], theirs) &&
				strings.HasSuffix(columns[remoteColumn], ours) && columns[userColumn] == strconv.Itoa(l.user) {
				return false
			}
		}
		if len(sockets) == 0 {
			return table != "/proc/net/tcp"
		}
	}
	return true
}
