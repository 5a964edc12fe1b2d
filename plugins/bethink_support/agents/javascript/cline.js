// The hook files of Cline's CLI are not told the prompt, so this plugin calls Bethink's hook in
// their place, with payloads like those of the VS Code extension.
//
// It has no beforeTool or afterTool. With either, Cline prints a warning at each run, and their
// context would replace that of the user's own hooks.

const COMPACTED = /^(Context summary:|<SYSTEM_NOTICE>\nEarlier context was compacted)/;

// Cline loads a copy of this module for each session.
let session, logger, start;
let isBriefed = false;
// How many of each agent's messages have been looked at.
const seen = new Map();
// The tool calls of this session's agents, by id.
const calls = new Map();
// Context that each request repeats, by the call or the compaction that it follows.
const notes = new Map();

async function send(hookName, fields, plugin = {}) {
  const warn = (text) => logger?.log(text, { severity: "warn" });
  return session ? runHook({ hookName, ...session, ...fields, plugin }, warn) : "";
}

const subagentOf = (snapshot) => (snapshot.parentAgentId ? snapshot.agentId : "");
const partsOf = (message) => (Array.isArray(message?.content) ? message.content : []);
const textsOf = (message) => partsOf(message).flatMap((p) => (p.type === "text" ? [p.text] : []));

async function reportResult(id, result, failed, late) {
  const call = calls.get(id);
  if (!call?.pending) return;

  const postToolUse = { ...call.pending, result, success: !failed };
  call.pending = undefined;
  notes.set(id, await send("PostToolUse", { postToolUse }, { subagent: call.subagent, late }));
}

// Reports what the user typed while the agent worked, and results that no request followed.
async function catchUp(snapshot) {
  const unseen = snapshot.messages.slice(seen.get(snapshot.agentId) ?? Infinity);
  seen.set(snapshot.agentId, snapshot.messages.length);

  for (const message of unseen) {
    const prompt = textsOf(message).join("");
    if (message.role === "user" && prompt.startsWith("<user_input")) {
      const plugin = { subagent: subagentOf(snapshot), late: true };
      await send("UserPromptSubmit", { userPromptSubmit: { prompt } }, plugin);
    }

    for (const part of partsOf(message).filter((part) => part.type === "tool-result")) {
      await reportResult(part.toolCallId, part.output, part.isError, true);
    }
  }
}

// Runs before each request, on the messages that a compaction has left.
async function addContext(messages) {
  const marksOf = (message) => textsOf(message).filter((text) => COMPACTED.test(text));
  const resultsOf = (message) => partsOf(message).filter((part) => part.type === "tool_result");
  const results = messages.flatMap(resultsOf);
  const compacted = messages.findLast((message) => marksOf(message).length);
  const compaction = messages.flatMap(marksOf).join();

  if (compacted && !notes.has(compaction)) {
    const subagent = calls.get(results.at(-1)?.tool_use_id)?.subagent;
    notes.set(compaction, await send("TaskStart", {}, { subagent, source: "compact" }));
  }
  // Some models use an id again, and its last result is then the new one.
  for (const [id, result] of new Map(results.map((result) => [result.tool_use_id, result]))) {
    await reportResult(id, result.content, result.is_error, false);
  }

  return messages.map((message) => {
    const ofResults = resultsOf(message).map((result) => notes.get(result.tool_use_id));
    const text = joined([message === compacted && notes.get(compaction), ...ofResults]);
    return text ? { ...message, content: [...message.content, { type: "text", text }] } : message;
  });
}

export default {
  name: "bethink",
  manifest: { capabilities: ["hooks", "rules", "messageBuilders"] },

  setup(api, context) {
    // An editor runs the hook files, which would report everything a second time.
    const isEditor = /vs ?code|jetbrains/i.test(context.client?.name ?? "");
    if (context.session?.sessionId && !isEditor) {
      session = { taskId: context.session.sessionId, workspaceRoots: [context.cwd] };
    }
    logger = context.logger;

    // Cline gives beforeRun three seconds, and Bethink's server may need more to start. It waits
    // longer for a rule, which it reads just before.
    const waitForTheBrief = () => (start ??= send("TaskStart")).then(() => "");
    api.registerRule({ id: "bethink", content: waitForTheBrief });
    api.registerMessageBuilder({ name: "bethink", build: addContext });
    context.onDispose?.(() => start && send("SessionShutdown"));
  },

  hooks: {
    async beforeRun({ snapshot }) {
      const subagent = subagentOf(snapshot);
      const last = snapshot.messages.at(-1);
      const contexts = [];
      seen.set(snapshot.agentId, snapshot.messages.length);

      if (subagent) {
        contexts.push(await send("TaskStart", {}, { subagent }));
      } else if (!isBriefed) {
        isBriefed = true;
        contexts.push(await (start ??= send("TaskStart")));
      }
      if (!subagent && last?.role === "user" && last.metadata?.displayRole !== "system") {
        const userPromptSubmit = { prompt: textsOf(last).join("") };
        contexts.push(await send("UserPromptSubmit", { userPromptSubmit }));
      }

      return joined(contexts) ? { appendContext: joined(contexts) } : undefined;
    },

    async afterModel({ snapshot, assistantMessage }) {
      const subagent = subagentOf(snapshot);
      await catchUp(snapshot);

      for (const part of partsOf(assistantMessage).filter((part) => part.type === "tool-call")) {
        const pending = { toolName: part.toolName, parameters: part.input };
        calls.set(part.toolCallId, { subagent, pending });

        if (part.toolName.startsWith("bethink__")) {
          await send("PreToolUse", { preToolUse: pending }, { subagent });
        }
      }
    },

    async afterRun({ snapshot, result }) {
      await catchUp(snapshot);

      // If a tool has ended the run, its output is no answer.
      const hasAnswered = snapshot.messages.at(-1)?.role === "assistant";
      if (hasAnswered && result.status === "completed" && !subagentOf(snapshot)) {
        const taskComplete = { taskMetadata: { result: result.outputText } };
        await send("TaskComplete", { taskComplete });
      }
    },
  },
};
