// How the messages of one call travel: a few at a time, and in halves if they are too large.
import { isTooLarge } from "./errors.js";
import { MESSAGES_IN_FLIGHT } from "./sizes.js";

/** Gives what `send` made of each message, in their order. */
export async function* inOrder<Message, Reply>(
  messages: Iterable<Message> | AsyncIterable<Message>,
  send: (message: Message) => Promise<Reply>,
): AsyncGenerator<Reply> {
  const flights: Promise<Reply>[] = [];
  for await (const message of messages) {
    const flight = send(message);
    // Its error is thrown when its turn comes, or not at all after an earlier one.
    flight.catch(() => {});
    if (flights.push(flight) === MESSAGES_IN_FLIGHT)
      yield await (flights.shift() as Promise<Reply>);
  }
  for (const flight of flights) yield await flight;
}

/**
 * Sends the items from `start` up to `end` together. What is refused as too large goes in two
 * halves, and a single item then goes alone.
 */
export async function halving<T>(
  start: number,
  end: number,
  alone: (place: number) => Promise<T>,
  together: (start: number, end: number) => Promise<T[]>,
): Promise<T[]> {
  try {
    return await together(start, end);
  } catch (error) {
    if (!isTooLarge(error) || start === end) throw error;
  }
  if (end - start === 1) return [await alone(start)];
  const half = (start + end) >> 1;
  const first = await halving(start, half, alone, together);
  return first.concat(await halving(half, end, alone, together));
}
