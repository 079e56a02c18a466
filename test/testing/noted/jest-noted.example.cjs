const { isolated } = require('forkmark/testing');

jest.useFakeTimers();

test(
  'misses its snapshot',
  isolated(() => expect('changed').toMatchInlineSnapshot(`"kept"`)),
);

for (const count of [1, 2]) {
  test(
    `expects ${count} assertions`,
    isolated(() => {
      expect.assertions(count);
      const log = jest.spyOn(console, 'log').mockImplementation();
      setTimeout(() => console.log('late'), 1e6);
      jest.runAllTimers();
      expect(log).toHaveBeenCalledWith('late');
    }),
  );
}
