package queue

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// Errors that callers tell apart.
var (
	ErrNotFound  = errors.New("no such message")
	ErrNoStreams = errors.New("no worker has ever run here: compactd's streams do not exist, " +
		"or this account does not import them; start a worker first")
	ErrFull = errors.New("the queue is full; try again later, or add workers")
	// ErrStorageFull means that a limit on bytes was reached, not one on the number of jobs. It matches [ErrFull] too.
	ErrStorageFull error = storageFullError{}
	ErrDenied            = errors.New("permission denied")
	// ErrOccupied means that the subject already holds a message.
	ErrOccupied = errors.New("the subject is taken")
)

type storageFullError struct{}

func (storageFullError) Error() string { return "the queue's storage is full" }
func (storageFullError) Unwrap() error { return ErrFull }

const raiseLimit = "give workers a higher --max-storage-mib with --update-streams"

var (
	errAccountFull = fmt.Errorf("%w: the NATS account is at its JetStream limit; raise that limit, "+
		"or delete what else the account stores", ErrStorageFull)
	errServerFull = fmt.Errorf("%w: the NATS server is at its limit; free its disk, "+
		"or raise its max_file_store or max_memory_store", ErrStorageFull)
)

func streamFull(stream string) error {
	return fmt.Errorf("%w: the stream %s is at its byte limit; try again later, or %s",
		ErrStorageFull, stream, raiseLimit)
}

// Server error codes that the jetstream package has no name for.
const (
	codeAccountLimit          jetstream.ErrorCode = 10002
	codeNoPeers               jetstream.ErrorCode = 10005
	codeUnavailable           jetstream.ErrorCode = 10008
	codeNotLeader             jetstream.ErrorCode = 10009
	codeInsufficientResources jetstream.ErrorCode = 10023
	codeNoMemoryToReserve     jetstream.ErrorCode = 10028
	codeNoDiskToReserve       jetstream.ErrorCode = 10047
	codeStoreFailed           jetstream.ErrorCode = 10077
	codeStreamOffline         jetstream.ErrorCode = 10118
	codeWriteInFlight         jetstream.ErrorCode = 10164
	codeTooManyRequests       jetstream.ErrorCode = 10167
)

func codeOf(err error) jetstream.ErrorCode {
	if api, ok := errors.AsType[*jetstream.APIError](err); ok {
		return api.ErrorCode
	}
	return 0
}

// says reports whether an error is the server's, and has one of the phrases in its description.
func says(err error, phrases ...string) bool {
	api, ok := errors.AsType[*jetstream.APIError](err)
	return ok && slices.ContainsFunc(phrases, func(p string) bool { return strings.Contains(api.Description, p) })
}

// classifyRefusal turns a stream's refusal of a publish into [ErrOccupied], [ErrFull] or [ErrStorageFull].
// They can share an error code, and then differ only in their text.
func classifyRefusal(stream string, err error) error {
	switch code := codeOf(err); {
	case code == codeStoreFailed && says(err, "per subject"), code == jetstream.JSErrCodeStreamWrongLastSequence:
		return ErrOccupied
	case code == codeStoreFailed && says(err, "maximum bytes"):
		return streamFull(stream)
	case code == codeStoreFailed && says(err, "maximum"):
		return ErrFull
	case code == codeAccountLimit:
		return errAccountFull
	case code == codeInsufficientResources, says(err, "no space left"):
		return errServerFull
	}
	return err
}

// IsTransient reports whether an error is one that a reconnect or an election will cure.
func IsTransient(err error) bool {
	switch codeOf(err) {
	case codeWriteInFlight, codeUnavailable, codeNotLeader, codeStreamOffline, codeTooManyRequests:
		return true
	}
	// A large message goes straight to the socket, whose server may have just stopped.
	if socket, ok := errors.AsType[*net.OpError](err); ok && socket.Op == "write" {
		return true
	}
	// A server that is stepping down or stopping passes these on with no code of their own.
	return says(err, "raft: not leader", "raft: node is closed", "store is closed") ||
		noResponders(err) || errors.Is(err, context.DeadlineExceeded) || errors.Is(err, nats.ErrTimeout) ||
		errors.Is(err, nats.ErrReconnectBufExceeded)
}

// mayHaveArrived reports whether a publish that failed so might be stored all the same.
func mayHaveArrived(err error) bool { return IsTransient(err) || errors.Is(err, context.Canceled) }

func noResponders(err error) bool {
	return errors.Is(err, nats.ErrNoResponders) || errors.Is(err, jetstream.ErrNoStreamResponse)
}
