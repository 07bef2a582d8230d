package urlutil

import "net"

// FormatListenURL returns the URL at which this machine reaches the listening address hostPort.
func FormatListenURL(hostPort string) string {
	host, port, _ := net.SplitHostPort(hostPort)
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	return "http://" + net.JoinHostPort(host, port)
}
