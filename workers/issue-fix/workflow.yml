# From an issue to a draft pull request. Copy this folder to .github/tiller, and this file to .github/workflows.
# The jobs with a model have no permission and no checkout: the source reaches them as an artifact.
name: Fix an issue

on:
  issues:
    types: [labeled]

permissions: {}

concurrency:
  group: tiller-issue-${{ github.event.issue.number }}-${{ github.event.label.name }}

env:
  TILLER_RELEASE: ${{ vars.TILLER_RELEASE }}
  MODEL: ${{ vars.TILLER_MODEL }}
  MODEL_URL: ${{ vars.TILLER_MODEL_URL }}
  CHECK: ${{ vars.TILLER_CHECK }}
  ALLOW_HOSTS: ${{ vars.TILLER_ALLOW_HOSTS }}

jobs:
  input:
    if: github.event.label.name == 'tiller:fix'
    runs-on: ubuntu-24.04
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: python3 .github/tiller/prepare.py "$RUNNER_TEMP/relay"
        env:
          GITHUB_TOKEN: ${{ github.token }}
      - uses: actions/upload-artifact@v4
        with:
          name: input
          path: ${{ runner.temp }}/relay/input

  context:
    needs: input
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    # The same steps serve each stage, which is named by its job.
    steps: &stage
      - uses: actions/download-artifact@v4
        with:
          pattern: "*"
          path: relay
      - name: Install Tiller
        run: |
          # A lone artifact is unpacked without a folder of its own.
          if [ ! -d relay/input ]; then mv relay input && mkdir relay && mv input relay/; fi
          curl -fsSL "$TILLER_RELEASE/install.sh" -o "$RUNNER_TEMP/install.sh" && sh "$RUNNER_TEMP/install.sh"
          echo "$HOME/.local/bin" >>"$GITHUB_PATH"
          sudo apt-get update && sudo apt-get install --yes bubblewrap
          sudo sysctl --write kernel.apparmor_restrict_unprivileged_userns=0
      - run: python3 relay/input/kit/stage.py "$GITHUB_JOB" relay
        env:
          MODEL_KEY: ${{ secrets.TILLER_MODEL_KEY }}
      - if: always()
        uses: actions/upload-artifact@v4
        with:
          name: ${{ github.job }}
          path: relay/${{ github.job }}

  fixer:
    needs: context
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps: *stage

  reviewer:
    needs: fixer
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps: *stage

  publisher:
    needs: [input, reviewer]
    # Also after a stage has failed, to say why.
    if: ${{ !cancelled() && needs.input.result == 'success' }}
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      issues: write
      pull-requests: write
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with:
          pattern: "*"
          path: ${{ runner.temp }}/relay
      - run: python3 .github/tiller/publish.py "$RUNNER_TEMP/relay"
        env:
          GITHUB_TOKEN: ${{ github.token }}
