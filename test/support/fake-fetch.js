/**
 * A `fetch` that answers from a table of URLs and never opens a socket. An entry is a JSON body, or a function that
 * gives a Response; any other URL is a 404. `requests` lists what was asked.
 */
export function fakeFetch(routes) {
  const fetch = async (url, init) => {
    fetch.requests.push({ url, ...init });
    if (!Object.hasOwn(routes, url)) return new Response(null, { status: 404 });
    return typeof routes[url] === 'function' ? routes[url](init) : Response.json(routes[url]);
  };
  fetch.requests = [];
  return fetch;
}

export const redirectTo =
  (location, status = 302) =>
  () =>
    new Response(null, { status, headers: { location } });
