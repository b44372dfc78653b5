//go:build unix

package daemon

import "syscall"

// detached keeps a terminal's signals from the daemon.
func detached() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }
