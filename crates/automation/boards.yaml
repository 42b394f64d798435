# The boards that every workspace has. A person's changes to one are kept for that workspace.
- name: board
  description: From requirements to merged, with your review in between.
  columns:
    - { name: Requirements, work: { kind: plain } }
    - { name: Implementing, work: { kind: agent }, on_failure: Requirements }
    - { name: Testing, work: { kind: checks }, on_failure: Implementing }
    - { name: Review, work: { kind: gate, action: merge }, on_failure: Implementing }
    - { name: Merging, work: { kind: merge }, on_failure: Implementing }
    - { name: Merged, work: { kind: end } }

- name: start-task
  description: A plan that you approve, then the work, in your own checkout.
  in_place: true
  concurrency: 1
  columns:
    - { name: Planning, work: { kind: agent, agent: planner, yields: plan } }
    - { name: Approval, work: { kind: gate, action: plan }, on_failure: Planning }
    - { name: Implementing, work: { kind: agent } }
    - { name: Testing, work: { kind: checks }, on_failure: Implementing }
    - { name: Done, work: { kind: end } }

- name: ship
  description: A strong model plans, a standard one builds, a fresh one reviews, and you commit.
  columns:
    - { name: Planning, work: { kind: agent, agent: planner, yields: plan } }
    - { name: Approval, work: { kind: gate, action: plan }, on_failure: Planning }
    - { name: Implementing, work: { kind: agent } }
    - { name: Testing, work: { kind: checks }, on_failure: Implementing }
    - { name: Reviewing, work: { kind: agent, agent: reviewer, yields: verdict }, on_failure: Implementing }
    - { name: Review, work: { kind: gate, action: merge }, on_failure: Implementing }
    - { name: Merging, work: { kind: merge }, on_failure: Implementing }
    - { name: Shipped, work: { kind: end } }

- name: mission
  description: Large work in milestones, each with a contract that you approve before any code.
  columns:
    - name: Planning
      work:
        kind: agent
        agent: planner
        yields: plan
        instructions: Split the work into milestones that follow each other. Give each the commands that prove it.
    - { name: Approval, work: { kind: gate, action: plan }, on_failure: Planning }
    - { name: Milestones, work: { kind: milestones }, on_success: Testing }
    - { name: Mending, work: { kind: agent } }
    - { name: Testing, work: { kind: checks }, on_failure: Mending }
    - { name: Review, work: { kind: gate, action: merge }, on_failure: Mending }
    - { name: Merging, work: { kind: merge }, on_failure: Mending }
    - { name: Done, work: { kind: end } }

- name: milestone
  description: The milestones of missions.
  columns:
    - { name: Implementing, work: { kind: agent } }
    - { name: Testing, work: { kind: checks }, on_failure: Implementing }
    - { name: Passed, work: { kind: end } }

- name: prototype
  description: A flow diagram, a page and a contract, before anything is built.
  in_place: true
  checks:
    - grep -q '^```mermaid' .agents/prototypes/{id}/flow.md
    - grep -qi '<html' .agents/prototypes/{id}/prototype.html
    - grep -q '"assertions"' .agents/prototypes/{id}/validation-contract.json
  columns:
    - name: Drawing
      work:
        kind: agent
        instructions: >-
          Build nothing yet, and change no other file. Write three files in .agents/prototypes/{id}/. flow.md: the
          user's way through the feature, errors included, as a Mermaid diagram. prototype.html: one page that needs
          no network, in which that flow can be clicked through. validation-contract.json: {"assertions": [{"id",
          "assertion", "blocking", "command"}]}, what the real feature must do.
    - { name: Checking, work: { kind: checks }, on_failure: Drawing }
    - { name: Done, work: { kind: end } }

- name: handoff
  description: What the next person or agent needs to go on.
  in_place: true
  checks:
    - >-
      for part in Goal Facts Progress References Questions Constraints Verification 'Next steps' 'Resume prompt';
      do grep -qi "^## $part" .agents/handoffs/{id}.md || { echo "It lacks: $part"; exit 1; }; done
  columns:
    - name: Writing
      work:
        kind: agent
        agent: documenter
        instructions: >-
          Write .agents/handoffs/{id}.md, and change no other file. Its reader has seen none of this. Give it these
          second-level headings: Goal, Facts, Progress, References, Questions, Constraints, Verification (what was
          run, with what result, and what was not), Next steps, Resume prompt. State as a fact only what you
          confirmed in the files. Write paths relative to the project.
    - { name: Checking, work: { kind: checks }, on_failure: Writing }
    - { name: Done, work: { kind: end } }

- name: team
  columns:
    - { name: Planning, work: { kind: agent, yields: plan } }
    - { name: Approval, work: { kind: lead }, on_failure: Planning }
    - { name: Working, work: { kind: agent } }
    - { name: Testing, work: { kind: checks }, on_failure: Working }
    - { name: Merging, work: { kind: merge }, on_failure: Working }
    - { name: Done, work: { kind: end } }
