// Tooltips and sorting. Every figure is in the page already.
"use strict";

{
    const tooltip = document.getElementById("tooltip");

    // The browser would show a title too, but late, and never for a finger or a key.
    for (const title of document.querySelectorAll("svg title")) {
        title.parentNode.setAttribute("aria-label", title.textContent);
        title.parentNode.classList.add("told");
        title.remove();
    }

    const tell = (element, point) => {
        tooltip.hidden = !element;
        if (!element) {
            return;
        }
        const box = (element.querySelector(":scope > rect:last-of-type") || element).getBoundingClientRect();
        const [x, y] = point ? [point.clientX, point.clientY] : [box.left, box.bottom];
        tooltip.textContent = element.getAttribute("aria-label");
        tooltip.style.left = "0";
        const room = document.documentElement.clientWidth - tooltip.offsetWidth - 4;
        const fitsBelow = y + 16 + tooltip.offsetHeight < innerHeight;
        tooltip.style.left = `${Math.max(0, Math.min(x + 12, room))}px`;
        tooltip.style.top = `${fitsBelow ? y + 16 : y - 12 - tooltip.offsetHeight}px`;
    };

    for (const name of ["pointermove", "pointerdown"]) {
        document.addEventListener(name, (event) => tell(event.target.closest(".told"), event));
    }
    document.addEventListener("focusin", (event) => tell(event.target.closest(".told")));
    document.addEventListener("keydown", (event) => event.key === "Escape" && tell(null));
    document.addEventListener("wheel", () => tell(null), {passive: true});

    for (const chart of document.querySelectorAll(".plot, .strip")) {
        const parts = Array.from(chart.querySelectorAll(".told"));
        let chosen = -1;
        const choose = (index) => {
            chosen = index;
            parts.forEach((part, i) => part.classList.toggle("chosen", i === index));
            tell(parts[index]);
        };
        chart.setAttribute("tabindex", 0);
        chart.addEventListener("blur", () => choose(-1));
        chart.addEventListener("keydown", (event) => {
            const index = {ArrowLeft: chosen - 1, ArrowRight: chosen + 1, Home: 0, End: parts.length - 1}[event.key];
            if (index !== undefined) {
                event.preventDefault();
                choose(Math.max(0, Math.min(index, parts.length - 1)));
            }
        });
    }

    // What is not a number comes last, in either direction.
    const sort = (heading) => {
        const table = heading.closest("table");
        const isText = heading.classList.contains("left");
        const before = heading.getAttribute("aria-sort");
        const sign = (before ? before === "descending" : isText) ? 1 : -1;
        const compare = (a, b) => {
            const [x, y] = [a, b].map((cell) => parseFloat(cell.dataset.value));
            return isText ? sign * a.textContent.localeCompare(b.textContent, "en", {numeric: true})
                : isNaN(x) - isNaN(y) || sign * ((x > y) - (x < y));
        };
        const rows = Array.from(table.tBodies[0].rows);
        rows.sort((a, b) => compare(a.cells[heading.cellIndex], b.cells[heading.cellIndex]));
        table.tBodies[0].append(...rows);
        table.querySelectorAll("th").forEach((other) => other.removeAttribute("aria-sort"));
        heading.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    };

    for (const heading of document.querySelectorAll("th")) {
        const button = document.createElement("button");
        button.append(...heading.childNodes);
        button.addEventListener("click", () => sort(heading));
        heading.append(button);
    }
}
