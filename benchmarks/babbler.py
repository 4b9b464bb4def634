"""An OpenAI-compatible server whose answers fit the schema and mean nothing, made of the prompt's own words."""

import argparse
import json
import random
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def babble(schema, definitions, words, chance):
    if "$ref" in schema:
        schema = definitions[schema["$ref"].rpartition("/")[2]]
    if "enum" in schema:
        return chance.choice(schema["enum"])
    match schema.get("type"):
        case "object":
            return {name: babble(each, definitions, words, chance) for name, each in schema["properties"].items()}
        case "array":
            return [babble(schema["items"], definitions, words, chance) for _ in range(chance.randint(0, 3))]
        case "string":
            start = chance.randrange(len(words))
            return " ".join(words[start : start + chance.randint(1, 10)])
    return chance.randint(0, 3)


def sentences_in(node):
    if isinstance(node, dict | list):
        return [each for value in (node.values() if isinstance(node, dict) else node) for each in sentences_in(value)]
    return [node] if isinstance(node, str) and len(node) > 10 else []


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        schema, material = request["response_format"]["json_schema"]["schema"], request["messages"][-1]["content"]
        words = " ".join(sentences_in(json.loads(material))).split() or ["well"]
        answer = json.dumps(babble(schema, schema.get("$defs"), words, random.Random(material)))
        body = json.dumps({"choices": [{"message": {"content": answer}, "finish_reason": "stop"}]}).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.babbler", description=__doc__)
    parser.add_argument("--port", type=int, default=8899)
    ThreadingHTTPServer(("127.0.0.1", parser.parse_args().port), Handler).serve_forever()
