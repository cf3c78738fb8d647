// Package pool lets all Syncs of one source share one fetch. A source.Config goes in, and a subscription comes out.
package pool

import (
	"errors"
	"fmt"
	"sync"
	"time"

	"k8s.io/utils/clock"

	"github.com/gitops-ops/gitops-ops/internal/source"
)

// Pool holds the sources that have a subscriber. It is safe for concurrent use.
type Pool struct {
	env    source.Environment
	clock  clock.WithDelayedExecution
	caches *caches

	mu      sync.Mutex
	sources map[source.Key]*sharedSource
}

// New returns an empty pool.
func New(env source.Environment) *Pool { return newPool(env, clock.RealClock{}) }

func newPool(env source.Environment, clock clock.WithDelayedExecution) *Pool {
	return &Pool{
		env:     env,
		clock:   clock,
		caches:  newCaches(env.CacheDir, clock),
		sources: map[source.Key]*sharedSource{},
	}
}

// Subscribe validates the config, and does not contact the repository yet. The caller should call Latest every
// interval, and after each onChange.
//
// onChange may be nil. It is called when a fetch finds another revision, or when the source starts or stops failing,
// unless this subscriber was waiting for that fetch. It runs on its own goroutine, possibly just after Close.
func (p *Pool) Subscribe(config source.Config, interval time.Duration, onChange func(Change)) (*Subscription, error) {
	if interval <= 0 {
		return nil, fmt.Errorf("the interval, %s, is not positive", interval)
	}
	key := config.Key()
	p.mu.Lock()
	defer p.mu.Unlock()
	shared := p.sources[key]
	if shared == nil {
		var err error
		shared, err = p.open(config)
		if err != nil {
			return nil, err
		}
		p.sources[key] = shared
	}
	subscription := &Subscription{
		pool:     p,
		shared:   shared,
		interval: interval,
		onChange: onChange,
		closed:   make(chan struct{}),
	}
	shared.add(subscription)
	return subscription, nil
}

func (p *Pool) open(config source.Config) (*sharedSource, error) {
	key := config.Key()
	cache, err := p.caches.claim(key.Access)
	if err != nil {
		return nil, fmt.Errorf("create the source's cache: %w", err)
	}
	env := p.env
	env.CacheDir = cache.dir
	opened, err := config.Open(env)
	if err != nil {
		return nil, errors.Join(err, p.caches.unclaim(cache))
	}
	return &sharedSource{
		key:         key,
		source:      opened,
		cache:       cache,
		clock:       p.clock,
		subscribers: map[*Subscription]bool{},
	}, nil
}

func (p *Pool) unsubscribe(subscription *Subscription) error {
	shared := subscription.shared
	p.mu.Lock()
	wasLast := shared.remove(subscription)
	if wasLast {
		delete(p.sources, shared.key)
	}
	p.mu.Unlock()
	if !wasLast {
		return nil
	}
	return errors.Join(shared.source.Close(), p.caches.unclaim(shared.cache))
}
