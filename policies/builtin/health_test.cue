package policy

let crd = {apiVersion: "apiextensions.k8s.io/v1", kind: "CustomResourceDefinition", metadata: name: "widgets.example.com"}
let apiService = {apiVersion: "apiregistration.k8s.io/v1", kind: "APIService", metadata: name: "v1.metrics.example.com"}
let job = {apiVersion: "batch/v1", kind: "Job", metadata: name: "migrate"}

tests: "a definition is healthy once established, and has failed when its names are refused": {
	live: [
		crd,
		crd & {status: conditions: [{type: "NamesAccepted", status: "True"}, {type: "Established", status: "False"}]},
		crd & {status: conditions: [{type: "NamesAccepted", status: "True"}, {type: "Established", status: "True"}]},
		crd & {status: conditions: [{type: "NamesAccepted", status: "False"}, {type: "Established", status: "True"}]},
	]
	want: verdicts: ["progressing", "progressing", "healthy", "failed"]
}

tests: "an APIService is healthy once available, and never fails": {
	live: [
		apiService,
		apiService & {status: conditions: [{type: "Available", status: "False", reason: "MissingEndpoints"}]},
		apiService & {status: conditions: [{type: "Available", status: "True"}]},
	]
	want: verdicts: ["progressing", "progressing", "healthy"]
}

tests: "a Job is not healthy while it runs": {
	live: [
		job,
		job & {status: {active: 1, startTime: "2026-01-01T00:00:00Z"}},
		job & {status: {succeeded: 1, conditions: [{type: "Complete", status: "True"}]}},
	]
	want: verdicts: ["progressing", "progressing", "healthy"]
}

tests: "a Job has failed when it gives up, and not when one pod fails": {
	live: [
		job & {status: {active: 1, failed: 1}},
		job & {status: {failed: 7, conditions: [{type: "Failed", status: "True", reason: "BackoffLimitExceeded"}]}},
	]
	want: verdicts: ["progressing", "failed"]
}

tests: "a Job of another API group is not judged as Kubernetes' own": {
	live: [{apiVersion: "batch.example.com/v1", kind: "Job", metadata: name: "train"}]
	want: verdicts: ["healthy"]
}

let run = {metadata: {name: "migrate", labels: "gitops-ops.dev/hook": "true"}}
let workflow = run & {apiVersion: "argoproj.io/v1alpha1", kind: "Workflow"}
let taskRun = run & {apiVersion: "tekton.dev/v1", kind: "TaskRun"}

tests: "a Workflow that is a hook has to end": {
	live: [for reached in ["Running", "Succeeded", "Failed", "Error"] {workflow & {status: phase: reached}}]
	want: verdicts: ["progressing", "healthy", "failed", "failed"]
}

tests: "a Tekton run that is a hook has to end": {
	live: [for result in ["Unknown", "True", "False"] {taskRun & {status: conditions: [{type: "Succeeded", status: result}]}}]
	want: verdicts: ["progressing", "healthy", "failed"]
}
