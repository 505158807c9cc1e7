// The page's requests to pivot.

export async function ask(name, body, signal) {
  const response = await fetch(`api/${name}`, { method: 'POST', body: JSON.stringify(body), signal }).catch((error) => {
    throw error.name === 'AbortError' ? error : new Error('pivot ui is not running. Start it again, and open the address that it prints.');
  });
  if (!response.ok) throw new Error(await response.text());
  if (response.headers.get('Content-Type') !== 'application/json') return response.blob();
  const reply = await response.json();
  if (reply.error) throw Object.assign(new Error(), reply.error);
  return reply;
}

// latest returns an ask that cancels its previous request. With no name, it only cancels.
export function latest() {
  let controller;
  return (name, body) => {
    controller?.abort();
    controller = new AbortController();
    return name && ask(name, body, controller.signal);
  };
}

export async function download(name, request) {
  const link = document.createElement('a');
  link.href = URL.createObjectURL(await ask('export', request));
  link.download = `${name}.${request.format}`;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
