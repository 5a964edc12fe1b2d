// The plugin for opencode. It sends events in the shape of Claude Code's.

const TOOLS = ["bash", "read", "write", "edit", "apply_patch", "question"];

export const Bethink = async ({ client, directory }) => {
  const sessions = new Map();

  // A subagent has a session of its own, which Bethink counts as a part of the user's.
  async function sessionOf(id) {
    if (!sessions.has(id)) {
      const parent = (await client.session.get({ path: { id } })).data?.parentID;
      const root = parent ? (await sessionOf(parent)).names.session_id : id;
      sessions.set(id, { names: { session_id: root, agent_id: parent && id } });
    }
    return sessions.get(id);
  }

  function notify(message) {
    const body = { title: "Bethink", message, variant: "info", duration: 10_000 };
    client.tui.showToast({ body }).catch(() => {}); // there may be no terminal
  }

  async function send(session, hook_event_name, fields) {
    await session.answering;
    return runHook({ hook_event_name, cwd: directory, ...session.names, ...fields }, notify);
  }

  // An earlier run may have compacted the session, and ended before it gave the brief again.
  async function sourceOf(id) {
    const messages = (await client.session.messages({ path: { id } })).data ?? [];
    const isOurs = ({ parts }) => parts.some((part) => part.id.endsWith("bethink"));
    const summary = messages.findLastIndex(({ info }) => info.summary === true);

    if (summary > messages.findLastIndex(isOurs)) return "compact";
    return messages.length ? "resume" : "startup";
  }

  function start(session, source) {
    Object.assign(session, { started: true, lostContext: false, brief: "" });
    return send(session, "SessionStart", { source });
  }

  function finish(session) {
    const { reply } = session;
    if (!reply?.finish || reply.finish === "tool-calls" || reply.error) return;

    const last_assistant_message = joined(Object.values(session.texts));
    session.reply = undefined;
    // opencode does not wait for an event's handler, so the next call and the exit do.
    session.answering = send(session, "Stop", { last_assistant_message, prompt_id: reply.id });
  }

  const handlers = {
    "command.execute.before": async (input) => {
      // The message will hold the command's template, which the user has not typed.
      (await sessionOf(input.sessionID)).command = `/${input.command} ${input.arguments}`;
    },

    "chat.message": async ({ sessionID }, { message, parts }) => {
      const session = await sessionOf(sessionID);
      const { command } = session;
      const isTyped = (part) => part.type === "text" && !part.synthetic && !part.ignored;
      const prompt = command ?? joined(parts.filter(isTyped).map((part) => part.text));
      const contexts = [];
      session.command = undefined;

      if (!session.started) contexts.push(await start(session, await sourceOf(sessionID)));
      else if (session.lostContext) contexts.push(await start(session, "compact"));

      if (prompt) {
        contexts.push(await send(session, "UserPromptSubmit", { prompt, prompt_id: message.id }));
      }

      const text = joined(contexts);
      if (!text && !command) return;

      parts.push({
        id: `${parts.at(-1)?.id ?? `prt_${message.id}`}bethink`, // parts are sorted by id
        sessionID,
        messageID: message.id,
        type: "text",
        text,
        synthetic: true, // stored and sent to the model, but not shown
        ignored: !text,
        metadata: command && { bethinkTyped: command }, // for `bethink import`
      });
    },

    // After an automatic compaction the agent goes on, with no message to which the brief could go.
    "experimental.chat.system.transform": async ({ sessionID }, { system }) => {
      const session = sessions.get(sessionID);
      if (session?.lostContext) session.brief = await start(session, "compact");
      // Some models take only one system message.
      if (session?.brief) system.push(joined([system.pop(), session.brief]));
    },

    "tool.execute.before": async ({ tool, sessionID }, { args }) => {
      if (!tool.startsWith("bethink_")) return;
      await send(await sessionOf(sessionID), "PreToolUse", { tool_name: tool, tool_input: args });
    },

    "tool.execute.after": async ({ tool, sessionID, callID, args }, result) => {
      if (!TOOLS.includes(tool)) return;

      const session = await sessionOf(sessionID);
      const { exit, answers } = result.metadata ?? {};
      const context = await send(session, "PostToolUse", {
        tool_name: tool,
        tool_input: args,
        // Some models number their calls anew in each reply.
        tool_use_id: `${session.reply?.id}/${callID}`,
        tool_response: { output: result.output, exit, answers },
      });
      result.output = joined([result.output, context]);
    },

    event: async ({ event: { type, properties } }) => {
      const { info, part, sessionID } = properties ?? {};
      const session = sessions.get(sessionID ?? info?.sessionID ?? part?.sessionID);
      if (!session) return;

      if (type === "message.updated" && info.role === "assistant" && !info.summary) {
        if (info.id !== session.reply?.id) session.texts = {};
        session.reply = info;
      } else if (type === "message.part.updated" && part.type === "text") {
        if (part.messageID === session.reply?.id) session.texts[part.id] = part.text;
      } else if (type === "session.compacted" || type === "message.removed") {
        session.lostContext = true; // /undo removes messages, with what was added to them
      } else if (type === "session.idle" && !session.names.agent_id) {
        finish(session);
      }
    },

    dispose: async () => {
      const own = [...sessions.values()].filter(({ started, names }) => started && !names.agent_id);
      await Promise.all(own.map((session) => send(session, "SessionEnd", { reason: "exit" })));
    },
  };

  // An error in a handler would fail the user's prompt or the agent's tool call.
  for (const [name, handler] of Object.entries(handlers)) {
    handlers[name] = (...values) => handler(...values).catch((error) => reportOnce(error, notify));
  }
  return handlers;
};
