name: Tiller
description: Give a task to a coding agent with `tiller run`, in the sandbox, on a Linux or macOS runner.

inputs:
  task:
    description: What the agent should do. Without it and `resume`, Tiller is only installed.
  model:
    description: PROVIDER/MODEL, or with `base-url` the model's name.
  base-url:
    description: A model server that is not in the catalog.
  api-key:
    description: The model's key. It is in no environment that the agent's commands can read.
  agent:
    description: An agent file.
  checks:
    description: Commands that must pass, one a line.
  allow-hosts:
    description: Hosts that commands may reach, one a line.
  max-steps:
    description: The most model calls to make.
    default: "100"
  max-usd:
    description: The most money to spend.
  trust:
    description: Whether to load the repository's own instructions, servers and hooks. The last two run unconfined.
    default: "false"
  resume:
    description: The bundle of a session to go on with.
  release:
    description: The address under which a release's files are. By default, the release of this action's tag.

outputs:
  status:
    description: 0 done, 1 failed, 2 bad input, 3 needs a person, 4 out of budget.
    value: ${{ steps.run.outputs.status }}
  answer:
    description: The file that holds the agent's final text.
    value: ${{ steps.run.outputs.answer }}
  bundle:
    description: The file that holds the session and its uncommitted changes.
    value: ${{ steps.run.outputs.bundle }}

runs:
  using: composite
  steps:
    - name: Install Tiller
      shell: bash
      env:
        TILLER_RELEASE: ${{ inputs.release }}
      run: |
        IFS=/ read -r owner repository tag _ <<<"${GITHUB_ACTION_PATH#*/_actions/}"
        export TILLER_RELEASE=${TILLER_RELEASE:-$GITHUB_SERVER_URL/$owner/$repository/releases/download/$tag}
        TILLER_PREFIX=$RUNNER_TEMP/tiller sh "$GITHUB_ACTION_PATH/../../packaging/install.sh"
        echo "$RUNNER_TEMP/tiller/bin" >>"$GITHUB_PATH"
        if [ "$RUNNER_OS" = Linux ]; then
          command -v bwrap || { sudo apt-get update && sudo apt-get install --yes bubblewrap; }
          # Ubuntu keeps bubblewrap from making a sandbox otherwise.
          sudo sysctl --ignore --write kernel.apparmor_restrict_unprivileged_userns=0
        fi
    - id: run
      if: inputs.task || inputs.resume
      shell: bash
      env:
        INPUT_TASK: ${{ inputs.task }}
        INPUT_MODEL: ${{ inputs.model }}
        INPUT_BASE_URL: ${{ inputs.base-url }}
        INPUT_API_KEY: ${{ inputs.api-key }}
        INPUT_AGENT: ${{ inputs.agent }}
        INPUT_CHECKS: ${{ inputs.checks }}
        INPUT_ALLOW_HOSTS: ${{ inputs.allow-hosts }}
        INPUT_MAX_STEPS: ${{ inputs.max-steps }}
        INPUT_MAX_USD: ${{ inputs.max-usd }}
        INPUT_TRUST: ${{ inputs.trust }}
        INPUT_RESUME: ${{ inputs.resume }}
      run: bash "$GITHUB_ACTION_PATH/run.sh"
