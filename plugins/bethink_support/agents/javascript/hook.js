// Runs bethink-hook. Setup puts this between the value of LAUNCH and the agent's own script.

import { execFile } from "node:child_process";

let hasFailed = false;

// Gives the context for the model, and passes what is for the user to `notify`. It never throws.
async function runHook(payload, notify) {
  try {
    const reply = JSON.parse((await hookOutput(payload)) || "{}");
    if (reply.systemMessage) notify(reply.systemMessage);
    return reply.hookSpecificOutput?.additionalContext ?? "";
  } catch (error) {
    reportOnce(error, notify);
    return "";
  }
}

function reportOnce(error, notify) {
  const cause = error.killed ? "it took too long" : String(error).trim().split("\n").at(-1);
  if (!hasFailed) notify(`Bethink's hook failed: ${cause}. Run \`bethink doctor\`.`);
  hasFailed = true;
}

function hookOutput(payload) {
  const [program, ...words] = LAUNCH.hook;
  // The hook keeps to its own time limit. This one only ends a hook that is stuck.
  const seconds = Math.max(4, Math.min(Number(process.env.BETHINK_HOOK_SECONDS) || 0, 600)) + 1;
  const env = { ...process.env, ...LAUNCH.variables };
  const options = { env, timeout: Math.ceil(seconds) * 1000, killSignal: "SIGKILL" };

  return new Promise((resolve, reject) => {
    const done = (error, output) => (error ? reject(error) : resolve(output));
    const { stdin } = execFile(program, words, options, done);
    stdin.on("error", () => {}); // a hook that ended early is reported by `done`
    stdin.end(JSON.stringify(payload));
  });
}

function joined(texts) {
  return texts.filter(Boolean).join("\n\n");
}
