package kube

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func TestASharedReadAnswersOnlyThoseWhoAskedBeforeItBegan(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var shared sharedRead[int]
		reads := 0
		var failure error
		get := func(askedAt time.Time) int {
			time.Sleep(time.Second)
			value, _ := shared.get(t.Context(), askedAt, func(context.Context) (int, error) {
				reads++
				return reads, failure
			})
			return value
		}
		early := time.Now()
		first, second := get(early), get(early)
		if first != 1 || second != 1 {
			t.Errorf("two who asked together got the reads %d and %d", first, second)
		}
		late := time.Now()
		failure = errors.New("down")
		get(late)
		failure = nil
		if got := get(late); got != 3 {
			t.Errorf("after a failure, one who asked late got read %d", got)
		}
	})
}
