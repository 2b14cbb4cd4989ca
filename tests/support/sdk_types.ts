// Each provider's request body, in its official SDK's types.
import type Anthropic from "@anthropic-ai/sdk";
import type { Content, GenerationConfig, Tool } from "@google/genai";
import type { ChatRequest, Message, ToolCall } from "ollama";
import type OpenAI from "openai";

// Google's SDK spells constants as enums, which travel as strings.
type Plain<T> = T extends string ? `${T}` : T extends object ? { [K in keyof T]: Plain<T[K]> } : T;

// Ollama's server reads these, but its SDK does not declare them.
type OllamaMessage = Omit<Message, "tool_calls"> & { tool_call_id?: string; tool_calls?: (ToolCall & { id: string })[] };
type OllamaTool = { type: "function"; function: { name: string; description: string; parameters: object } };
type OllamaExtras = { messages: OllamaMessage[]; tools: OllamaTool[]; truncate: boolean; shift: boolean };

export type Body = {
  openai: OpenAI.Chat.ChatCompletionCreateParamsStreaming;
  "openai-responses": OpenAI.Responses.ResponseCreateParamsStreaming;
  anthropic: Anthropic.MessageCreateParamsStreaming;
  gemini: Plain<{ contents: Content[]; systemInstruction: Content; tools: Tool[]; generationConfig: GenerationConfig }>;
  ollama: Omit<ChatRequest, "messages" | "tools"> & OllamaExtras;
};
