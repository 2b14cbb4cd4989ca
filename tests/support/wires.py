"""How each provider streams a reply. A reply is a dict with any of text, reasoning, calls, stop and usage."""

import json

USAGE = {"input": 100, "cached": 40, "output": 7}


def halves(text):
    return [piece for piece in (text[: len(text) // 2], text[len(text) // 2 :]) if piece]


def arguments_text(call):
    arguments = call.get("arguments", {})
    return arguments if isinstance(arguments, str) else json.dumps(arguments)


def sse(data, name=None):
    text = data if isinstance(data, str) else json.dumps(data, ensure_ascii=False)
    return (f"event: {name}\n" if name else "") + f"data: {text}\n\n"


def chat_chunk(delta=None, finish=None, **more):
    choices = [] if delta is None else [{"index": 0, "delta": delta, "finish_reason": finish}]
    return sse({"id": "c", "object": "chat.completion.chunk", "created": 1, "model": "m", "choices": choices, **more})


def chat(reply):
    yield chat_chunk({"role": "assistant", "content": ""})
    for field, text in ("reasoning_content", reply["reasoning"]), ("content", reply["text"]):
        yield from (chat_chunk({field: piece}) for piece in halves(text))
    for index, call in enumerate(reply["calls"]):
        function = {"name": call["name"], "arguments": ""}
        yield chat_chunk({"tool_calls": [{"index": index, "id": call["id"], "type": "function", "function": function}]})
        for piece in halves(arguments_text(call)):
            yield chat_chunk({"tool_calls": [{"index": index, "function": {"arguments": piece}}]})
    usual = "tool_calls" if reply["calls"] else "stop"
    yield chat_chunk({}, {"cut": "length", "refused": "content_filter"}.get(reply["stop"], usual))
    usage = reply["usage"]
    yield chat_chunk(
        usage={
            "prompt_tokens": usage["input"],
            "completion_tokens": usage["output"],
            "total_tokens": usage["input"] + usage["output"],
            "prompt_tokens_details": {"cached_tokens": usage["cached"]},
        }
    )
    yield sse("[DONE]")


def response_items(reply):
    """Each output item, what it is before its deltas, and the events between."""
    if thought := reply["reasoning"]:
        start = {"type": "reasoning", "id": f"rs_{reply['serial']}", "summary": []}
        part = {"type": "summary_text", "text": ""}
        events = [("reasoning_summary_part.added", {"summary_index": 0, "part": part})]
        events += [("reasoning_summary_text.delta", {"summary_index": 0, "delta": piece}) for piece in halves(thought)]
        yield {**start, "summary": [{**part, "text": thought}], "encrypted_content": reply["signature"]}, start, events
    if text := reply["text"]:
        start = {"type": "message", "id": f"msg_{reply['serial']}", "role": "assistant", "phase": "commentary"}
        part = {"type": "output_text", "text": "", "annotations": []}
        events = [("content_part.added", {"content_index": 0, "part": part})]
        events += [("output_text.delta", {"content_index": 0, "delta": p, "logprobs": []}) for p in halves(text)]
        done = {**start, "status": "completed", "content": [{**part, "text": text}]}
        yield done, {**start, "status": "in_progress", "content": []}, events
    for call in reply["calls"]:
        start = {"type": "function_call", "id": f"fc_{call['id']}", "call_id": call["id"], "name": call["name"]}
        events = [("function_call_arguments.delta", {"delta": piece}) for piece in halves(arguments_text(call))]
        yield {**start, "arguments": arguments_text(call), "status": "completed"}, {**start, "arguments": ""}, events


def response_events(reply):
    response = {"id": "resp_1", "object": "response", "created_at": 1, "model": "m", "output": []}
    yield "created", {"response": {**response, "status": "in_progress"}}
    output = []
    for index, (item, start, events) in enumerate(response_items(reply)):
        yield "output_item.added", {"output_index": index, "item": start}
        yield from ((kind, {"output_index": index, "item_id": item["id"], **event}) for kind, event in events)
        yield "output_item.done", {"output_index": index, "item": item}
        output.append(item)
    reason = {"cut": "max_output_tokens", "refused": "content_filter"}.get(reply["stop"])
    status, usage = "incomplete" if reason else "completed", reply["usage"]
    response |= {"status": status, "output": output, "incomplete_details": reason and {"reason": reason}}
    response["usage"] = {
        "input_tokens": usage["input"],
        "input_tokens_details": {"cached_tokens": usage["cached"]},
        "output_tokens": usage["output"],
        "total_tokens": usage["input"] + usage["output"],
    }
    yield status, {"response": response}


def responses(reply):
    for number, (kind, event) in enumerate(response_events(reply)):
        yield sse({"type": f"response.{kind}", "sequence_number": number, **event}, f"response.{kind}")


def anthropic_blocks(reply):
    if reply["reasoning"]:
        deltas = [{"type": "thinking_delta", "thinking": piece} for piece in halves(reply["reasoning"])]
        signature = {"type": "signature_delta", "signature": reply["signature"]}
        yield {"type": "thinking", "thinking": "", "signature": ""}, [*deltas, signature]
    if reply["text"]:
        yield {"type": "text", "text": ""}, [{"type": "text_delta", "text": piece} for piece in halves(reply["text"])]
    for call in reply["calls"]:
        deltas = [{"type": "input_json_delta", "partial_json": piece} for piece in halves(arguments_text(call))]
        yield {"type": "tool_use", "id": call["id"], "name": call["name"], "input": {}}, deltas


def anthropic(reply):
    def event(kind, **fields):
        return sse({"type": kind, **fields}, kind)

    usage = reply["usage"]
    counts = {"input_tokens": usage["input"] - usage["cached"], "cache_read_input_tokens": usage["cached"]}
    message = {"id": "msg_1", "type": "message", "role": "assistant", "model": "m", "content": [], "stop_reason": None}
    yield event("message_start", message={**message, "usage": {**counts, "output_tokens": 1}})
    yield event("ping")
    for index, (block, deltas) in enumerate(anthropic_blocks(reply)):
        yield event("content_block_start", index=index, content_block=block)
        yield from (event("content_block_delta", index=index, delta=delta) for delta in deltas)
        yield event("content_block_stop", index=index)
    usual = "tool_use" if reply["calls"] else "end_turn"
    reason = {"cut": "max_tokens", "refused": "refusal"}.get(reply["stop"], usual)
    yield event("message_delta", delta={"stop_reason": reason}, usage={"output_tokens": usage["output"]})
    yield event("message_stop")


def gemini(reply):
    def chunk(parts, usage=None, **more):
        candidate = {"content": {"role": "model", "parts": parts}, "index": 0, **more}
        return sse({"candidates": [candidate], "usageMetadata": usage or {}}).replace("\n", "\r\n")

    yield from (chunk([{"text": piece, "thought": True}]) for piece in halves(reply["reasoning"]))
    yield from (chunk([{"text": piece}]) for piece in halves(reply["text"]))
    parts = [{"functionCall": {"name": c["name"], "args": c.get("arguments", {})}} for c in reply["calls"]]
    parts = parts or [{"text": ""}]
    if reply["reasoning"]:
        parts[0]["thoughtSignature"] = reply["signature"]
    usage = reply["usage"]
    counts = {
        "promptTokenCount": usage["input"],
        "cachedContentTokenCount": usage["cached"],
        "candidatesTokenCount": usage["output"] - usage["output"] // 2,
        "thoughtsTokenCount": usage["output"] // 2,
    }
    yield chunk(parts, counts, finishReason={"cut": "MAX_TOKENS", "refused": "SAFETY"}.get(reply["stop"], "STOP"))


def ollama(reply):
    def line(message, **more):
        whole = {"model": "m", "message": {"role": "assistant", "content": "", **message}, "done": False, **more}
        return json.dumps(whole, ensure_ascii=False) + "\n"

    for field, text in ("thinking", reply["reasoning"]), ("content", reply["text"]):
        yield from (line({field: piece}) for piece in halves(text))
    for call in reply["calls"]:
        function = {"name": call["name"], "arguments": call.get("arguments", {})}
        yield line({"tool_calls": [{"id": call["id"], "function": function}]})
    counts = {"prompt_eval_count": reply["usage"]["input"], "eval_count": reply["usage"]["output"]}
    yield line({}, done=True, done_reason="length" if reply["stop"] == "cut" else "stop", **counts)


# provider: (what its path contains, its stream, its key's variable)
WIRES = {
    "openai": ("/chat/completions", chat, "OPENAI_API_KEY"),
    "openai-responses": ("/responses", responses, "OPENAI_API_KEY"),
    "anthropic": ("/v1/messages", anthropic, "ANTHROPIC_API_KEY"),
    "gemini": (":streamGenerateContent", gemini, "GEMINI_API_KEY"),
    "ollama": ("/api/chat", ollama, None),
}


def render(provider, reply, serial=0):
    """The stream's events. `serial` keeps ids and signatures apart."""
    calls = [{"id": f"call_{serial}_{index}", **call} for index, call in enumerate(reply.get("calls", []))]
    whole = {"text": "", "reasoning": "", "stop": None, "signature": f"sealed{serial:06}", **reply, "calls": calls}
    return list(WIRES[provider][1]({**whole, "serial": serial, "usage": USAGE | reply.get("usage", {})}))
