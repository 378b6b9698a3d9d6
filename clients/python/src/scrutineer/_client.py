import asyncio
import time
from typing import TypeVar

import grpc
from google.protobuf.message import Message
from typing_extensions import Self, Unpack

from scrutineer._connection import (
    GET_TIMEOUT_SECONDS,
    SERVICE,
    Connection,
    Options,
    call_timeout,
)
from scrutineer._requests import ReviewOptions, Source, TaskChoice, make_request
from scrutineer.v1.review_pb2 import Deletion, Review
from scrutineer.v1.review_service_pb2 import DeleteReviewRequest, GetReviewRequest

Answer = TypeVar("Answer", bound=Message)


class Client(Connection):
    """A blocking client, which threads may share."""

    def _open(
        self, address: str, credentials: grpc.ChannelCredentials | None, options: Options
    ) -> None:
        self._channel = (
            grpc.secure_channel(address, credentials, options)
            if credentials
            else grpc.insecure_channel(address, options)
        )

    def review(self, source: Source, task: TaskChoice, **options: Unpack[ReviewOptions]) -> Review:
        """Reads and runs a submission, and waits for the verdict."""
        request = make_request(source, task, options, run=True)
        return self._call("RunReview", request, Review, call_timeout(request))

    def lint(
        self, source: Source, task: TaskChoice | None = None, **options: Unpack[ReviewOptions]
    ) -> Review:
        """Only reads it. STATIC_CLEAN is no basis for a score."""
        request = make_request(source, task, options, run=False)
        return self._call("RunReview", request, Review, call_timeout(request))

    def get(self, review_id: str) -> Review:
        """An earlier review, with any decision that a reviewer has made since."""
        return self._call("GetReview", GetReviewRequest(id=review_id), Review, GET_TIMEOUT_SECONDS)

    def delete(self, review_id: str, reason: str = "") -> Deletion:
        """Removes a review and its code, and gives the record that stays."""
        request = DeleteReviewRequest(id=review_id, reason=reason)
        return self._call("DeleteReview", request, Deletion, GET_TIMEOUT_SECONDS)

    def close(self) -> None:
        self._channel.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _call(
        self, method: str, request: Message, kind: type[Answer], timeout: float | None
    ) -> Answer:
        call: grpc.UnaryUnaryMultiCallable[bytes, bytes]
        call = self._channel.unary_unary(SERVICE + method)
        failures = 0
        while True:
            try:
                answer = call(request.SerializeToString(), timeout=timeout, metadata=self._metadata)
                return kind.FromString(answer)
            except grpc.RpcError as error:
                failures += 1
                time.sleep(self._pause_after(error, failures))


class AsyncClient(Connection):
    """The same for asyncio. Make it inside the event loop that will use it."""

    def _open(
        self, address: str, credentials: grpc.ChannelCredentials | None, options: Options
    ) -> None:
        self._channel = (
            grpc.aio.secure_channel(address, credentials, options)
            if credentials
            else grpc.aio.insecure_channel(address, options)
        )

    async def review(
        self, source: Source, task: TaskChoice, **options: Unpack[ReviewOptions]
    ) -> Review:
        request = make_request(source, task, options, run=True)
        return await self._call("RunReview", request, Review, call_timeout(request))

    async def lint(
        self, source: Source, task: TaskChoice | None = None, **options: Unpack[ReviewOptions]
    ) -> Review:
        request = make_request(source, task, options, run=False)
        return await self._call("RunReview", request, Review, call_timeout(request))

    async def get(self, review_id: str) -> Review:
        return await self._call(
            "GetReview", GetReviewRequest(id=review_id), Review, GET_TIMEOUT_SECONDS
        )

    async def delete(self, review_id: str, reason: str = "") -> Deletion:
        request = DeleteReviewRequest(id=review_id, reason=reason)
        return await self._call("DeleteReview", request, Deletion, GET_TIMEOUT_SECONDS)

    async def close(self) -> None:
        await self._channel.close(None)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()

    async def _call(
        self, method: str, request: Message, kind: type[Answer], timeout: float | None
    ) -> Answer:
        call: grpc.aio.UnaryUnaryMultiCallable[bytes, bytes]
        call = self._channel.unary_unary(SERVICE + method)
        failures = 0
        while True:
            try:
                answer = call(request.SerializeToString(), timeout=timeout, metadata=self._metadata)
                return kind.FromString(await answer)
            except grpc.RpcError as error:
                failures += 1
                await asyncio.sleep(self._pause_after(error, failures))
