# docs/guides/review-pull-requests.md has the setup.
name: gitops-ops diff
description: Shows what a pull request changes in the cluster, what restarts, and in what order.

inputs:
  directories:
    description: The directories to compare, one a line. The default is the repository's root.
  base:
    description: The revision to compare with. The default is the pull request's target branch.
  head:
    description: The revision to compare. The default is the work tree.
  recursive:
    description: Whether to follow Sync objects into their paths, true or false.
    default: "false"
  expand:
    description: flux or argocd, to look into that tool's objects. Set recursive to true as well.
  sync-file:
    description: A Sync manifest to take the settings from.
  policy:
    description: The policy's directory.
  schemas:
    description: A directory of CRDs to check custom resources against, beside those that the repository renders.
  kube-version:
    description: The cluster's Kubernetes version, which charts see and manifests are checked against. The default is the newest.
  comment:
    description: Whether to comment, true, false or auto. auto does on a pull request, but on a fork's only under pull_request_target.
    default: auto
  comment-key:
    description: Tells this step's comment from those of other steps on the same pull request.
  token:
    description: The token to comment with.
    default: ${{ github.token }}

outputs:
  status:
    description: The exit status of diff. 0 is no changes, 1 changes (also files that it could not compare), 2 an error, 3 a denial.
    value: ${{ steps.diff.outputs.status }}

# Put expressions in env, never in run. In run, the shell would read a branch's name as code.
runs:
  using: composite
  steps:
    # Compute the cache key here. hashFiles and setup-go's own cache see only the workspace, and an action lies outside it.
    - id: source
      shell: bash
      run: |
        cd "$GITHUB_ACTION_PATH"
        digest=$(find go.mod go.sum api cmd internal policies -type f -print0 | LC_ALL=C sort -z | xargs -0 sha256sum | sha256sum)
        echo "digest=${digest%% *}" >>"$GITHUB_OUTPUT"

    - id: cache
      uses: actions/cache/restore@v5
      with:
        path: ${{ runner.temp }}/gitops-ops-action
        key: gitops-ops-${{ runner.os }}-${{ runner.arch }}-${{ steps.source.outputs.digest }}

    - if: steps.cache.outputs.cache-hit != 'true'
      uses: actions/setup-go@v6
      with:
        go-version: 1.26.x
        cache: false

    - id: build
      if: steps.cache.outputs.cache-hit != 'true'
      shell: bash
      run: |
        cd "$GITHUB_ACTION_PATH"
        GOWORK=off GOOS='' GOARCH='' CGO_ENABLED=0 go build -trimpath -buildvcs=false -ldflags='-s -w' -o "$RUNNER_TEMP/gitops-ops-action/gitops-ops" ./cmd/gitops-ops

    # Save the program before diff runs. Otherwise a job that fails on a denial would leave the next push to build again.
    - if: steps.cache.outputs.cache-hit != 'true'
      uses: actions/cache/save@v5
      with:
        path: ${{ runner.temp }}/gitops-ops-action
        key: gitops-ops-${{ runner.os }}-${{ runner.arch }}-${{ steps.source.outputs.digest }}

    - id: diff
      shell: bash
      env:
        DIFF_DIRECTORIES: ${{ inputs.directories }}
        DIFF_BASE: ${{ inputs.base }}
        DIFF_HEAD: ${{ inputs.head }}
        DIFF_RECURSIVE: ${{ inputs.recursive }}
        DIFF_EXPAND: ${{ inputs.expand }}
        DIFF_SYNC_FILE: ${{ inputs.sync-file }}
        DIFF_POLICY: ${{ inputs.policy }}
        DIFF_SCHEMAS: ${{ inputs.schemas }}
        DIFF_KUBE_VERSION: ${{ inputs.kube-version }}
        DIFF_COMMENT: ${{ inputs.comment }}
        DIFF_COMMENT_KEY: ${{ inputs.comment-key }}
        GITOPS_OPS_TOKEN: ${{ inputs.token }}
        TARGET_BRANCH: ${{ github.event.pull_request.base.ref }}
        SOURCE_REPOSITORY: ${{ github.event.pull_request.head.repo.full_name }}
      run: |
        fail() {
          echo "::error::$1"
          echo "status=2" >>"$GITHUB_OUTPUT"
          exit 2
        }

        # Use the target branch. The event's base.sha can be older than the base of the merge commit that is checked out.
        base=${DIFF_BASE:-${TARGET_BRANCH:+origin/$TARGET_BRANCH}}
        [ -n "$base" ] || fail "This job is not for a pull request, so it needs the input base."
        args=("--base=$base")
        [ -z "$DIFF_HEAD" ] || args+=("--head=$DIFF_HEAD")
        [ -z "$DIFF_SYNC_FILE" ] || args+=(-f "$DIFF_SYNC_FILE")
        [ -z "$DIFF_POLICY" ] || args+=("--policy=$DIFF_POLICY")
        [ -z "$DIFF_SCHEMAS" ] || args+=("--schemas=$DIFF_SCHEMAS")
        [ -z "$DIFF_KUBE_VERSION" ] || args+=("--kube-version=$DIFF_KUBE_VERSION")
        [ -z "$DIFF_EXPAND" ] || args+=("--expand=$DIFF_EXPAND")
        case $DIFF_RECURSIVE in
          true) args+=(--recursive) ;;
          false) ;;
          *) fail "The input recursive must be true or false." ;;
        esac

        comment=$DIFF_COMMENT
        if [ "$comment" = auto ]; then
          if [ -z "$TARGET_BRANCH" ]; then
            comment=false
          elif [ "$SOURCE_REPOSITORY" != "$GITHUB_REPOSITORY" ] && [ "$GITHUB_EVENT_NAME" != pull_request_target ]; then
            echo "::notice::On GitHub a fork's job cannot comment, so the report is only in this log."
            comment=false
          else
            comment=true
          fi
        fi
        case $comment in
          true) args+=(--comment ${DIFF_COMMENT_KEY:+"--comment-key=$DIFF_COMMENT_KEY"}) ;;
          false) ;;
          *) fail "The input comment must be true, false or auto." ;;
        esac

        args+=(--)
        while IFS= read -r directory; do
          [ -z "$directory" ] || args+=("$directory")
        done <<<"$DIFF_DIRECTORIES"

        # Merge stderr into stdout, because the runner keeps no order between the two streams.
        status=0
        "$RUNNER_TEMP/gitops-ops-action/gitops-ops" diff "${args[@]}" 2>&1 || status=$?
        echo "status=$status" >>"$GITHUB_OUTPUT"
        [ "$status" -le 1 ] || exit "$status"
