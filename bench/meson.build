foreach name : ['crowd-cost', 'epoch-cost', 'fill-history', 'ping-pong']
    executable(name, name + '.c', dependencies: support, build_by_default: false)
endforeach
