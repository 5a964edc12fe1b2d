// The extension for pi. It sends events in the shape of Claude Code's.

const TOOLS = ["bash", "read", "write", "edit"];
// Set while pi works. A pi with no user interface that starts meanwhile is its subagent.
const PARENT = "BETHINK_PI_SESSION";

export default function (pi) {
  let parent, source, hasStarted, isRunning, hasSentPrompt;
  let inputs = [];

  function send(ctx, hook_event_name, fields) {
    const id = ctx.sessionManager.getSessionId();
    const names = parent
      ? { session_id: parent, agent_id: id }
      : { session_id: id, transcript_path: ctx.sessionManager.getSessionFile() };
    const payload = { hook_event_name, cwd: ctx.cwd, has_ui: ctx.hasUI, ...names, ...fields };

    return runHook(payload, (text) => (ctx.hasUI ? ctx.ui.notify(text) : console.error(text)));
  }

  // It is stored in the session and sent to the model, but not shown.
  const hidden = (content) => ({ customType: "bethink", content, display: false });

  async function briefIfDue(ctx) {
    if (!source) return "";

    const fields = { source };
    [source, hasStarted] = [undefined, true];
    return send(ctx, "SessionStart", fields);
  }

  // `text` is the user message, after pi has expanded a skill or a template.
  async function contextFor(ctx, input, text) {
    const prompt = parent || !input || input.source === "extension" ? "" : input.text;
    // The session file does not otherwise tell what the user typed.
    if (prompt !== text) pi.appendEntry("bethink-typed", { text: prompt });

    const brief = await briefIfDue(ctx);
    return joined([brief, prompt && (await send(ctx, "UserPromptSubmit", { prompt }))]);
  }

  pi.on("session_start", (event, ctx) => {
    const entries = ctx.sessionManager.getBranch();
    const isNew = !entries.some((entry) => entry.type === "message");
    parent = ctx.hasUI ? undefined : process.env[PARENT];
    if (parent && isNew) pi.appendEntry("bethink-subagent"); // for `bethink import`

    // An earlier run may have compacted the session, and ended before it gave the brief again.
    const isAMark = (entry) => entry.type === "compaction" || entry.customType === "bethink";
    const last = entries.findLast(isAMark);
    source = last?.type === "compaction" ? "compact" : event.reason;
  });

  pi.on("session_tree", () => {
    source = "compact"; // the other branch lacks what was added to this one
  });

  pi.on("session_compact", async (event, ctx) => {
    source = "compact";
    // At any other time, a message would make the agent answer once more.
    const brief = (isRunning || event.willRetry) && (await briefIfDue(ctx));
    if (brief) pi.sendMessage(hidden(brief), { deliverAs: "steer" });
  });

  pi.on("input", (event) => {
    inputs.push(event);
  });

  pi.on("before_agent_start", async (event, ctx) => {
    hasSentPrompt = event.messageType !== "custom";
    const content = hasSentPrompt
      ? await contextFor(ctx, inputs.pop(), event.prompt)
      : await briefIfDue(ctx);
    return content ? { message: hidden(content) } : undefined;
  });

  // What is typed while the agent works waits in a queue, and counts when it leaves that.
  pi.on("message_end", async ({ message }, ctx) => {
    if (message.role !== "user") return;
    if (hasSentPrompt) return void (hasSentPrompt = false);

    const text = message.content[0]?.text;
    const queued = inputs.filter((one) => one.streamingBehavior);
    const input = inputs.find((one) => one.text === text) ?? queued[0];
    inputs = inputs.filter((one) => one !== input);

    const context = await contextFor(ctx, input, text);
    const content = [...message.content, { type: "text", text: context }];
    return context ? { message: { ...message, content } } : undefined;
  });

  pi.on("agent_start", (_, ctx) => {
    isRunning = true;
    if (!parent) process.env[PARENT] = ctx.sessionManager.getSessionId();
  });

  pi.on("agent_end", () => {
    isRunning = false;
    if (!parent) delete process.env[PARENT];
  });

  pi.on("agent_settled", () => {
    inputs = []; // those that the user took out of the queue again
  });

  pi.on("tool_call", async ({ toolName, input }, ctx) => {
    if (!toolName.startsWith("mcp__bethink__")) return;
    await send(ctx, "PreToolUse", { tool_name: toolName, tool_input: input });
  });

  pi.on("tool_result", async ({ toolName, input, content, isError }, ctx) => {
    if (!TOOLS.includes(toolName)) return;

    const tool_response = { output: joined(content.map((block) => block.text)), isError };
    const call = { tool_name: toolName, tool_input: input, tool_response };
    const context = await send(ctx, "PostToolUse", call);
    // Not in the result, which a script may be reading instead of the model.
    if (context) pi.sendMessage(hidden(context), { triggerTurn: false });
  });

  pi.on("turn_end", async ({ message, toolResults }, ctx) => {
    if (parent || message.stopReason !== "stop" || toolResults.length) return;

    const last_assistant_message = joined(message.content.map((block) => block.text));
    await send(ctx, "Stop", { last_assistant_message });
  });

  pi.on("session_shutdown", async ({ reason }, ctx) => {
    if (hasStarted && !parent && reason !== "reload") await send(ctx, "SessionEnd", { reason });
  });
}
