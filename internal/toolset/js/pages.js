// The loop behind allPages. Each page is an ordinary call, whose head has the message of the next one.
(/** @type {FetchAllPages} */ async (kit, topic, name, firstBody, buildResult) => {
  "use strict";
  const items = [];
  for (let body = firstBody, pageCount = 1; ; pageCount++) {
    const [{ page, ...head }, data] = await kit.sendRequest(topic, name, body, (head, data) => [head, data]);
    // A failure or a dry run has no page, and is the result of the whole call.
    if (!page) return buildResult(head, data);
    for (let index = 0; index < page.itemCount; index++) items.push(data[index]);
    if (!page.nextBody) return Object.assign(buildResult(head, items), { pageCount, truncated: page.isTruncated });
    body = page.nextBody;
  }
})
