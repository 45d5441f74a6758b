// Zooming and searching. Frames come in the document after their callers, each with its place in per cent.
"use strict";

for (const graph of document.querySelectorAll(".flame-graph")) {
    const frames = Array.from(graph.querySelectorAll(".frame"), (element) => ({
        element,
        name: element.querySelector("text").textContent.toLowerCase(),
        start: parseFloat(element.getAttribute("x")),
        width: parseFloat(element.getAttribute("width")),
        top: parseFloat(element.getAttribute("y")),
    }));
    const input = graph.querySelector("input");
    const status = graph.querySelector("output");
    const hint = status.textContent;

    const holds = (outer, inner) => {
        const middle = inner.start + inner.width / 2;
        return outer.top <= inner.top && middle > outer.start && middle < outer.start + outer.width;
    };

    const zoom = (chosen) => {
        for (const frame of frames) {
            const within = holds(chosen, frame);
            const above = !within && holds(frame, chosen);
            const width = above ? 100 : 100 * frame.width / chosen.width;
            frame.element.classList.toggle("hidden", !within && !above);
            frame.element.classList.toggle("caller", above);
            frame.element.setAttribute("x", `${above ? 0 : 100 * (frame.start - chosen.start) / chosen.width}%`);
            frame.element.setAttribute("width", `${width}%`);
            frame.element.setAttribute("tabindex", width >= 2 ? 0 : -1);
        }
    };

    const search = () => {
        const wanted = input.value.toLowerCase();
        let outermost = null;
        let total = 0;
        for (const frame of frames) {
            const found = wanted !== "" && frame !== frames[0] && frame.name.includes(wanted);
            frame.element.classList.toggle("found", found);
            if (found && !(outermost && holds(outermost, frame))) {
                outermost = frame;
                total += frame.width;
            }
        }
        status.textContent = wanted ? `Found in ${total.toFixed(1)}% of the time.` : hint;
    };

    for (const frame of frames) {
        frame.element.addEventListener("click", () => zoom(frame));
        frame.element.addEventListener("keydown", (event) => event.key === "Enter" && zoom(frame));
    }
    input.addEventListener("input", search);
    if (frames.length > 0) {
        graph.addEventListener("keydown", (event) => event.key === "Escape" && zoom(frames[0]));
        zoom(frames[0]);
    }
}
