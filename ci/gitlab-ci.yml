# Shows what a merge request changes in the cluster. docs/guides/review-pull-requests.md has the setup.
gitops-ops-diff:
  image: golang:1.26
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  # One job at a time writes a merge request's comment.
  resource_group: $CI_JOB_NAME_SLUG-$CI_MERGE_REQUEST_IID
  interruptible: true
  variables:
    GIT_DEPTH: "0" # diff needs the merge base.
    GITOPS_OPS_VERSION: latest
    DIFF_DIRECTORIES: "" # The folders to compare, one per line. Empty means the repository's root.
    DIFF_RECURSIVE: "false"
    DIFF_EXPAND: "" # flux or argocd, to look into that tool's objects. Set DIFF_RECURSIVE to "true" as well.
    DIFF_SYNC_FILE: ""
    DIFF_POLICY: ""
    DIFF_SCHEMAS: ""
    DIFF_KUBE_VERSION: ""
    DIFF_COMMENT: auto # true, false or auto. auto comments if there is a token. A fork's pipeline has none.
    DIFF_COMMENT_KEY: ""
  script:
    - |
      if ! command -v gitops-ops >/dev/null; then
        GOBIN=$(mktemp -d)
        export GOBIN PATH="$GOBIN:$PATH"
        go install "github.com/gitops-ops/gitops-ops/cmd/gitops-ops@$GITOPS_OPS_VERSION"
      fi
    - |
      # A merged results pipeline has the target's newest commits, which are not this request's changes.
      set -- "--base=${CI_MERGE_REQUEST_TARGET_BRANCH_SHA:-$CI_MERGE_REQUEST_DIFF_BASE_SHA}"
      [ -z "$DIFF_SYNC_FILE" ] || set -- "$@" -f "$DIFF_SYNC_FILE"
      [ -z "$DIFF_POLICY" ] || set -- "$@" "--policy=$DIFF_POLICY"
      [ -z "$DIFF_SCHEMAS" ] || set -- "$@" "--schemas=$DIFF_SCHEMAS"
      [ -z "$DIFF_KUBE_VERSION" ] || set -- "$@" "--kube-version=$DIFF_KUBE_VERSION"
      [ -z "$DIFF_EXPAND" ] || set -- "$@" "--expand=$DIFF_EXPAND"
      case $DIFF_RECURSIVE in
        true) set -- "$@" --recursive ;;
        false) ;;
        *) echo "DIFF_RECURSIVE must be true or false." >&2; exit 2 ;;
      esac

      case $DIFF_COMMENT:${GITLAB_TOKEN:+token}${GITOPS_OPS_TOKEN:+token} in
        true:* | auto:token*)
          set -- "$@" --comment
          [ -z "$DIFF_COMMENT_KEY" ] || set -- "$@" "--comment-key=$DIFF_COMMENT_KEY"
          ;;
        auto:) echo "GITLAB_TOKEN is not set, so the report is only in this log." ;;
        false:*) ;;
        *) echo "DIFF_COMMENT must be true, false or auto." >&2; exit 2 ;;
      esac

      set -- "$@" --
      while IFS= read -r directory; do
        [ -z "$directory" ] || set -- "$@" "$directory"
      done <<END
      $DIFF_DIRECTORIES
      END

      status=0
      gitops-ops diff "$@" || status=$?
      [ "$status" -le 1 ] || exit "$status"
