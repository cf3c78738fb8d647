// Package plan turns a policy's decisions into a graph of steps, and chooses the next safe actions.
// It does no I/O: everything it knows comes in as arguments, the time too.
//
// A caller uses it in this order:
//
//   - [Record.Accept] takes a revision's decisions, and returns the [Record] that enforces them.
//   - [Build] takes the record, and returns the [Plan]: the steps, their order, and what must be watched.
//   - [Next] takes the plan and the [SyncFacts], and returns the [NextActions]. One call of Next is a pass.
//   - [Record.Absorb] takes in those NextActions, and [Attempts.Finish] the [Result] of each action.
//
// Some words have one meaning throughout:
//
//   - An object is rendered while the accepted revision has it, and departed from then until it is pruned.
//   - An object is proven once it has been healthy with its present content, whatever its health is now.
//   - An object's form is how we make it differ from its manifest, such as by mounting pinned copies.
//   - A pinned copy is an immutable copy of a ConfigMap or Secret. A sweep deletes those that nothing uses.
//   - A step is held if it needs approval, and stuck if it is held, failed or blocked.
//
// Some rules hold for every step:
//
//   - Order holds through an unchanged object in the middle of a chain.
//   - A new Service goes before the workloads that it selects, but its failure does not delay them.
//   - An object whose kind is not served waits, and goes on when a CRD or APIService provides the kind.
//   - Under `onError: "halt"`, a failure keeps further steps from starting until it is cured or a new commit arrives.
package plan
