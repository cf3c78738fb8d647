package plan

import (
	"time"

	"github.com/gitops-ops/gitops-ops/internal/model/fields"
	"github.com/gitops-ops/gitops-ops/internal/model/kinds"
	"github.com/gitops-ops/gitops-ops/internal/model/object"
)

// Finish notes the result of an action. It returns the object's new entry, or nil if the entry is unchanged.
func (a Attempts) Finish(result Result, record Record, now time.Time) *Entry {
	action := result.Action
	attempt := a[action.ID]
	attempt.Running, attempt.Disrupting = false, false
	attempt.Writing = ""
	if action.Verb == Inspect {
		attempt.Outdated = nil
	}
	if action.Verb != CheckOwner && action.Verb != Create {
		attempt.Found = nil
	}
	var changed *Entry
	if result.Error != nil {
		changed = attempt.noteError(result, record.Entries[action.ID], now)
	} else {
		changed = attempt.noteAnswer(result, record, now)
	}
	if attempt == (Attempt{}) {
		delete(a, action.ID)
	} else {
		a[action.ID] = attempt
	}
	return changed
}

// isForPresentContent is false of an action that dates from an earlier revision, or repairs the previous content.
func (a Action) isForPresentContent(entry *Entry) bool {
	return entry != nil && a.Digest == entry.Digest
}

// isAuxiliary reports whether the verb acts on something that has no entry: pinned copies, or a StatefulSet's pod.
func (v Verb) isAuxiliary() bool { return v == Pin || v == CreatePod || v == DeleteUnusedCopies }

// noteError counts an action's error. It returns the object's new entry, or nil.
func (a *Attempt) noteError(result Result, entry *Entry, now time.Time) *Entry {
	action := result.Action
	if action.Disrupts {
		return nil // the group's session counts the error
	}
	isPresent := action.isForPresentContent(entry)
	if !isPresent && !action.Verb.isAuxiliary() {
		a.Repairs = a.Repairs.withRepair(now)
		return nil
	}
	a.Failure = a.Failure.withError(*result.Error, now)
	a.Inspection = nil
	if !isPresent {
		return nil
	}
	return recordFallback(entry, action, *a)
}

// noteAnswer notes a result that has no error. It returns the object's new entry, or nil.
func (a *Attempt) noteAnswer(result Result, record Record, now time.Time) *Entry {
	action := result.Action
	entry := record.Entries[action.ID]
	switch {
	case result.Found != nil && result.Found.Refusal != "":
		a.Found = result.Found
		a.Failure = a.Failure.withError(Error{Class: Rejected, Message: result.Found.Refusal}, now)
	case result.Found != nil || action.Verb == CheckOwner:
		a.Found = result.Found
		a.Failure.RetryAt = now
	case result.DeletedToRecreate:
		a.Deleted = action.Live.UID
		a.DeletedToRecreate = action.Live
		a.Failure, a.Repairs = Failure{}, Repairs{}
	case action.Verb == Reinstate:
		a.DeletedToRecreate = nil
	case action.Verb == ScaleDownReplicaSet:
		a.ScaledDownVersion = action.Removal.Target.ResourceVersion
		a.Failure = Failure{}
	case action.Verb == Inspect:
		if action.Consent.Sequence == record.Accepted.Sequence {
			a.noteInspection(result, now)
		}
	case action.Verb == DeleteUnusedCopies:
		a.noteSweep(result, now)
	case action.Verb.isAuxiliary(), action.Verb == LabelBeforeAdopt, action.Verb == Scale, action.Verb == Grow:
		a.Failure = Failure{}
	case action.Verb == Delete, action.Verb == DeleteStuckPod, action.Verb == Remount:
		a.Deleted = action.Removal.Target.UID
		a.Failure = Failure{}
	case entry != nil && result.Live != nil:
		a.noteWrite(result, entry, now)
		return entryAfterWrite(entry, result, record.Accepted.Sequence)
	}
	return nil
}

func (a *Attempt) noteInspection(result Result, now time.Time) {
	a.Inspection = result.Inspection
	a.InspectedAt = now
	a.Inspections++
	if live := result.Action.Live; live != nil {
		a.InspectedVersion = live.ResourceVersion
	}
}

func (a *Attempt) noteSweep(result Result, now time.Time) {
	a.Inspections++
	if result.Inspection.HoldReason == "" {
		a.Inspections = 0
	}
	a.Inspection = result.Inspection
	a.InspectedAt = now
	a.Failure = Failure{}
}

func (a *Attempt) noteWrite(result Result, entry *Entry, now time.Time) {
	action := result.Action
	if a.DeletedToRecreate != nil {
		a.Deleted = "" // a restore from a backup may bring the deleted object back
	}
	a.Found, a.DeletedToRecreate = nil, nil
	if action.isForPresentContent(entry) {
		a.Failure = Failure{}
	}
	// A change to an ignored field inside an atomic list makes us claim the list again, and a field that a controller
	// fills in makes us give it up. Neither counts as a repair.
	givesUpFields := action.Live != nil && action.Live.Fields == fields.Fingerprint(result.Live, action.Write.Ignore)
	onlyClaimsFields := !result.Changed && (len(action.Write.Ignore) > 0 || givesUpFields) && !lacksDigest(result)
	if action.Write.Drift != "" && !onlyClaimsFields {
		a.Repairs = a.Repairs.withRepair(now)
	}
}

// entryAfterWrite returns the entry with a successful write on record.
func entryAfterWrite(entry *Entry, result Result, sequence int64) *Entry {
	action := result.Action
	live := NewLive(result.Live)
	applied := Applied{Digest: action.Digest, Form: action.Write.Form.String(), Sequence: sequence}
	if old := entry.Applied; old != nil && old.Digest == applied.Digest && old.Form == applied.Form {
		otherContentRan := action.Live != nil && action.Live.Digest != action.Digest
		runsAgain := old.UID != live.UID && runsOnce(action.Write.Manifest)
		if !otherContentRan && !runsAgain {
			applied = *old
		}
	}
	applied.UID = live.UID
	applied.OldStatus = oldStatusAfter(result, entry)
	applied.Staged = action.Write.Omit != nil
	applied.Fields = fields.Fingerprint(result.Live, entry.Decision.Ignore)
	if action.Verb == Create && entry.Growing && action.Write.Retained != nil {
		applied.Fields = "" // forces one more write, which gives up the fields that the creation kept for others
	}
	changed := entry.withApplied(applied)
	if !changed.contentApplied() {
		changed.Previous = &action.Write.Manifest
	}
	return changed
}

// oldStatusAfter returns the fingerprint of the status that a write has outdated, or that was outdated already.
func oldStatusAfter(result Result, entry *Entry) string {
	if kinds.Of(result.Action.ID).BuiltIn {
		return ""
	}
	generationOf := func(content map[string]any) any { return object.Field(content, "metadata", "generation") }
	if before := result.Action.Live; before == nil || generationOf(before.Content) != generationOf(result.Live) {
		return fields.StatusFingerprint(result.Live)
	}
	if entry.Applied == nil {
		return ""
	}
	return entry.Applied.OldStatus
}

// lacksDigest reports whether admission has kept a write from marking its object, so that it will be repeated.
func lacksDigest(result Result) bool { return NewLive(result.Live).Digest != result.Action.Digest }
