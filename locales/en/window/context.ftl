context-title = Context
context-meter = Context: { $amount }
context-used = About { $used } tokens
context-used-of = About { $used } of { $window } tokens
context-part-instructions = Instructions
context-part-tools = Tool descriptions
context-part-messages = Messages
context-part-results = Tool results
context-hint = Near the end, older steps are replaced by a summary. The whole history stays here.
context-hint-unknown = This model’s window is not known. Older steps are summarized when it says that they do not fit.
context-compact = Compact now
context-compacting = Compacting…
context-action = Compact the conversation into a summary
context-compacted = { $count ->
    [one] Summarized { $count } earlier message to make room
   *[other] Summarized { NUMBER($count) } earlier messages to make room
}
context-restated = The model was also told this, from the log:
context-recall = Look in the history
