package queue

import (
	"context"
	"errors"

	"github.com/nats-io/nats.go/jetstream"
)

// measureServer returns a budget of half the room that the server has.
//
// A server tells its limit only to the system account, but refuses to reserve more than it has. So the
// stream of crash counts, which holds next to nothing, asks for less and less until it is granted. The
// same request records the budget, so the first worker to succeed decides for all.
//
// It takes half because other streams may need room too, and because a server with no
// configured limit derives one from its free disk at each start, which our own data lowers.
func (s *setup) measureServer(ctx context.Context) (int64, error) {
	const most, least = 64 << 40, 1 << 20
	if !s.mayUpdate(ctx) {
		return 0, nil // the room could not be given back
	}
	for room := int64(most); room >= least; room -= room / 8 {
		request := s.settings.crashStream()
		reserve := s.conn.js.CreateStream
		info, err := s.conn.streamInfo(ctx, crashStream)
		switch {
		case err == nil && recordedBudget(info.Config) > 0:
			return recordedBudget(info.Config), nil
		case err == nil:
			request = info.Config
			reserve = s.conn.js.UpdateStream
		case !errors.Is(err, jetstream.ErrStreamNotFound):
			return 0, err
		}
		request = limits{budget: room / 2}.applyTo(request)
		request.MaxBytes = room
		err = s.step(ctx, "STREAM", crashStream, func(ctx context.Context) error {
			_, err := reserve(ctx, request)
			return err
		})
		if !cannotReserve(err) && !errors.Is(err, jetstream.ErrStreamNameAlreadyInUse) {
			return room / 2, err
		}
	}
	return 0, errors.New("other streams have reserved all of the server's storage; " +
		"lower their limits, or raise its own")
}

// endMeasuring gives back the room that [setup.measureServer] took, even if another worker took it and then died.
func (s *setup) endMeasuring(ctx context.Context) error {
	info, err := s.conn.streamInfo(ctx, crashStream)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	if budget := recordedBudget(info.Config); budget > 0 && info.Config.MaxBytes > budget {
		_, err = s.conn.js.UpdateStream(ctx, limits{budget: budget}.applyTo(info.Config))
	}
	return err
}

// mayUpdate tries the permission with a request that is not valid, and so changes nothing.
func (s *setup) mayUpdate(ctx context.Context) bool {
	_, err := s.conn.request(ctx, "$JS.API.STREAM.UPDATE."+crashStream, nil)
	return !errors.Is(err, ErrDenied)
}

func cannotReserve(err error) bool {
	code := codeOf(err)
	return code == codeNoDiskToReserve || code == codeNoMemoryToReserve ||
		code == codeNoPeers && says(err, "insufficient storage")
}
