"""Errors in the shapes that hosted services document, or that their users have reported."""

import json

from support.server import Response


def openai(status, message, code=None, param=None, headers=None, kind="invalid_request_error"):
    error = {"message": message, "type": kind, "param": param, "code": code}
    return Response({"error": error}, status, headers or {})


def anthropic(status, kind, message, headers=None, **more):
    error = {"type": kind, "message": message, **more}
    return Response({"type": "error", "error": error, "request_id": "req_1"}, status, headers or {})


def gemini(status, name, message, **details):
    """Each detail is a message of `google.rpc`, by its name."""
    listed = [{"@type": f"type.googleapis.com/google.rpc.{k}", **x} for k, x in details.items()]
    error = {"code": status, "message": message, "status": name, "details": listed}
    return Response([{"error": error}], status)


def gemini_quota(period, delay):
    quota = {"quotaId": f"GenerateRequestsPer{period}PerProjectPerModel-FreeTier"}
    return gemini(
        429,
        "RESOURCE_EXHAUSTED",
        "You exceeded your current quota, please check your plan and billing details.",
        QuotaFailure={"violations": [quota]},
        RetryInfo={"retryDelay": delay},
    )


def openrouter(code, message, headers=None, *, status=None, **metadata):
    error = {"code": code, "message": message, "metadata": metadata}
    return Response({"error": error}, status or code, headers or {})


def through_openrouter(response):
    raw = json.dumps(response.body)
    return openrouter(response.status, "Provider returned error", raw=raw, provider_name="Any")


def azure(status, code, message, headers=None, **more):
    return Response({"error": {"code": code, "message": message, **more}}, status, headers or {})


def mistral(*fields):
    faults = [
        {"type": "extra_forbidden", "loc": ["body", x], "msg": "Extra inputs are not permitted"}
        for x in fields
    ]
    return Response({"object": "error", "message": {"detail": faults}, "code": None}, 422)
