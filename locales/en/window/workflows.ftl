workflows-workflow = Workflow script
workflows-define = Keep as a tool
workflows-undefine = Drop the tool
workflows-script = Script
workflows-proposals = Proposed tools
workflows-proposals-hint = Scripts from runs that nobody watched. One that you accept is a tool of this workspace’s later sessions.
workflows-proposals-none = No script is proposed.
workflows-accept = Accept
