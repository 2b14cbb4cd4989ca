// Asks the scripted model at argv[2] through each official SDK, and prints what each understood.
const { OpenAI } = require("openai");
const { Anthropic } = require("@anthropic-ai/sdk");
const { GoogleGenAI } = require("@google/genai");
const { Ollama } = require("ollama");

const url = process.argv[2];
const apiKey = "none";
const messages = [{ role: "user", content: "hello" }];

const clients = {
  async openai() {
    const client = new OpenAI({ apiKey, baseURL: `${url}/v1` });
    const { choices, usage } = await client.chat.completions.stream({ model: "m", messages }).finalChatCompletion();
    const calls = choices[0].message.tool_calls.map((call) => [call.function.name, JSON.parse(call.function.arguments)]);
    return [choices[0].message.content, calls, usage.prompt_tokens, usage.completion_tokens];
  },

  async "openai-responses"() {
    const client = new OpenAI({ apiKey, baseURL: `${url}/v1` });
    const stream = client.responses.stream({ model: "m", input: messages });
    let text = "";
    stream.on("response.output_text.delta", (event) => (text = event.snapshot));
    const { output, usage } = await stream.finalResponse();
    const calls = output.filter((item) => item.type === "function_call");
    return [text, calls.map((call) => [call.name, JSON.parse(call.arguments)]), usage.input_tokens, usage.output_tokens];
  },

  async anthropic() {
    const client = new Anthropic({ apiKey, baseURL: url });
    const { content, usage } = await client.messages.stream({ model: "m", max_tokens: 9, messages }).finalMessage();
    const calls = content.filter((block) => block.type === "tool_use").map((call) => [call.name, call.input]);
    const text = content.find((block) => block.type === "text").text;
    return [text, calls, usage.input_tokens + usage.cache_read_input_tokens, usage.output_tokens];
  },

  async gemini() {
    const client = new GoogleGenAI({ apiKey, httpOptions: { baseUrl: url } });
    let [text, calls, usage] = ["", [], null];
    for await (const chunk of await client.models.generateContentStream({ model: "m", contents: "hello" })) {
      if (chunk.functionCalls) calls.push(...chunk.functionCalls.map((call) => [call.name, call.args]));
      else text += chunk.text ?? "";
      usage = chunk.usageMetadata;
    }
    return [text, calls, usage.promptTokenCount, usage.candidatesTokenCount + usage.thoughtsTokenCount];
  },

  async ollama() {
    let [text, calls, last] = ["", [], null];
    for await (last of await new Ollama({ host: url }).chat({ model: "m", messages, stream: true })) {
      text += last.message.content;
      calls.push(...(last.message.tool_calls ?? []).map((call) => [call.function.name, call.function.arguments]));
    }
    return [text, calls, last.prompt_eval_count, last.eval_count];
  },
};

(async () => {
  const understood = {};
  for (const [provider, ask] of Object.entries(clients)) understood[provider] = await ask();
  console.log(JSON.stringify(understood));
})();
